"""Turns observations of a row into class probabilities and a confidence."""
