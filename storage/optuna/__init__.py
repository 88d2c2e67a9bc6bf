"""A study as Optuna and its dashboard see it."""
