"""Tasks, and the leases under which workers take them."""
