"""The tokenizer and the language model that every mock serves."""

import random
import re
import zlib
from collections import Counter

END = "<|end|>"
UNLIKELY = 1e-7  # the probability of each token that the model does not name
_TOKEN = re.compile(r"<\|\w+\|>|:-| ?[^\W\d_]{1,7}| ?[^\w\s]|.", re.S)


def tokenize(text: str) -> list[str]:
    """Words are cut after seven letters, and `:-` spans a cue and a label."""
    return _TOKEN.findall(text)


def toy_model(text: str) -> dict[str, float]:
    """Copies what followed the last tokens before, so it keeps a format and depends on order."""
    tokens = tokenize(text)
    noise = random.Random(zlib.crc32(text.encode()))
    weights = Counter({f" {letter}": 1e-3 * noise.random() for letter in "abcdefghijklmnopqrstuvw"})
    for i in range(2, len(tokens)):
        if tokens[i - 1] == tokens[-1]:
            weights[tokens[i]] += (20 if tokens[i - 2] == tokens[-2] else 1) * (1 + noise.random())
    total = sum(weights.values())
    return {token: weight / total for token, weight in weights.items()}


def table(rows):
    """A model that looks only at how the text ends."""
    return lambda text: next((p for end, p in rows.items() if text.endswith(end)), {" z": 1.0})
