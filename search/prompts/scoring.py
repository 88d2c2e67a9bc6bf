"""Label log-probabilities of prompts on rows, with inputs that are too long shortened."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.base import Model, Request
from promptsweep.search.prompts.prompt import Fields, Prompt
from promptsweep.search.values import Array

CHUNK = 2048  # rows in one call to the model, which bounds memory
LEAST_ROOM = 16  # tokens that the examples must leave for an input
# Orderings can differ by a token where examples meet. Shortened inputs leave room for that.
_MARGIN = 4


class Scores(NamedTuple):
    log_p: Array  # [rows, classes], not normalised; a row of -inf is an abstention
    shortened: int


def score_prompts(model: Model, prompts: Sequence[Prompt], rows: Sequence[Fields]) -> list[Scores]:
    parts: list[list[Array]] = [[] for _ in prompts]
    shortened = [0] * len(prompts)
    for start in range(0, len(rows), CHUNK):
        owners, requests = [], []
        for index, prompt in enumerate(prompts):
            for shown, inputs in fixed_prompts(prompt, rows[start : start + CHUNK]):
                request, count = fitted_request(model, shown, inputs)
                shortened[index] += count
                owners.append(index)
                requests.append(request)
        for index, log_p in zip(owners, model.score(requests)):
            if np.isnan(log_p).any():
                raise CandidateError("The model gave NaN logits. Try `dtype: float32`.")
            parts[index].append(log_p)
    return [Scores(np.concatenate(part), count) for part, count in zip(parts, shortened)]


def fitted_request(model: Model, prompt: Prompt, rows: Sequence[Fields]) -> tuple[Request, int]:
    """The request for ``rows``, and how many of them had to be shortened to fit the window."""
    request = prompt.request(rows, model.quote)
    if model.window is None:
        return request, 0
    room = room_left(model, prompt)
    # A token takes at least one byte, so most rows need no count.
    doubtful = [i for i, query in enumerate(request.queries) if len(query.encode()) >= room]
    lengths = model.lengths(prompt.request([rows[i] for i in doubtful], model.quote))
    long = [i for i, length in zip(doubtful, lengths) if length > model.window]
    if not long:
        return request, 0
    if room < LEAST_ROOM:
        raise CandidateError(too_long(model.window, room))
    rows = list(rows)
    for i in long:
        rows[i] = _shorten(model, prompt, rows[i], model.window - _MARGIN)
    return prompt.request(rows, model.quote), len(long)


def room_left(model: Model, prompt: Prompt) -> int:
    """The tokens of the window that the prompt leaves for an input."""
    empty = prompt.request([dict.fromkeys(prompt.fields, "")], model.quote)
    return (model.window or 0) - model.lengths(empty)[0]


def too_long(window: int, room: int) -> str:
    return (
        f"The examples take {window - room} tokens and the model's window is {window}, which "
        "leaves too little for an input. Lower `shots_per_class`, use shorter examples, "
        "or set `fit_examples: true`."
    )


def _shorten(model: Model, prompt: Prompt, row: Fields, limit: int) -> Fields:
    """Cap every field at the largest length that fits, so the longest field loses its end."""
    low, high = 0, min(max(map(len, row.values())), 32 * limit)
    while low < high:
        middle = (low + high + 1) // 2
        cut = {name: text[:middle].rstrip() for name, text in row.items()}
        fits = model.lengths(prompt.request([cut], model.quote))[0] <= limit
        low, high = (middle, high) if fits else (low, middle - 1)
    return {name: text[:low].rstrip() for name, text in row.items()}


def fixed_prompts(prompt: Prompt, rows: Sequence[Fields]) -> list[tuple[Prompt, Sequence[Fields]]]:
    """The prompts with fixed examples that ``prompt`` stands for, each with its rows."""
    if not prompt.retrieval:
        return [(prompt, rows)]
    from promptsweep.search.prompts.retrieval import nearest_prompts  # imports torch

    return [(shown, [row]) for shown, row in zip(nearest_prompts(prompt, rows), rows)]
