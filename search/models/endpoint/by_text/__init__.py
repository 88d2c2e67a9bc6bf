"""Scoring from lists of likely next tokens, which the server names by their text."""
