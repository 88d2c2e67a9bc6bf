"""One study as one HTML page."""
