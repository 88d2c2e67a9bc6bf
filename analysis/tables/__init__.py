"""Many studies as the paper's table."""
