"""Analyses of one study or many. Each gives a DataFrame."""
