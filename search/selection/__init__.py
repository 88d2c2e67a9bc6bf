"""Compares candidates without labels, and decides what to score next."""
