"""The candidates: their axes, and the ways of proposing and drawing them."""
