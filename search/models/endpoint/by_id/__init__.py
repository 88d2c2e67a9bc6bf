"""Exact scores from a server that shares its tokenizer, and takes the wanted tokens by id."""
