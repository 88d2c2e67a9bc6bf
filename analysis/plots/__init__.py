"""A matplotlib figure for each analysis."""
