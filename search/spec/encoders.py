"""Chooses the sentence encoder that a drafted spec names. Nothing is loaded."""

import unicodedata
from collections.abc import Iterable
from itertools import islice

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def choose_encoder(texts: Iterable[str]) -> str:
    """The multilingual one if most texts are not in Latin script. No language is guessed."""
    latin = [_is_latin(text[:200]) for text in islice(texts, 1000)]
    return ENGLISH if 2 * sum(latin) >= len(latin) else MULTILINGUAL


def _is_latin(text: str) -> bool:
    """Letters are weighed in bytes, since one Chinese character says as much as several others."""
    letters = [letter for letter in text if letter.isalpha()]
    other = [letter for letter in letters if "LATIN" not in unicodedata.name(letter, "")]
    return len("".join(other).encode()) <= len(letters) - len(other)
