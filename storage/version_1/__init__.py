"""Turns a database of format version 1 into one of the present format."""
