"""Reads and writes tables of rows."""
