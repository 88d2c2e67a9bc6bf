"""The connection and the tables."""
