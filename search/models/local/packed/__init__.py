"""The fast path: many sequences in one row of tokens, each distinct prefix computed once."""
