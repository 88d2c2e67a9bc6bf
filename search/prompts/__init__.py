"""Templates and prompts, and what a model is asked about a row."""
