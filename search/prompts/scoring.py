"""Label log-probabilities of prompts on rows, with inputs that are too long shortened."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.base import Answer, Detailed, Model, Request
from promptsweep.search.observations import Observation
from promptsweep.search.prompts.prompt import Fields, Prompt
from promptsweep.search.prompts.retrieval import prompts_for
from promptsweep.search.values import Flags

LEAST_ROOM = 16  # tokens that the examples must leave for an input
# Orderings can differ by a token where examples meet. Shortened inputs leave room for that.
_MARGIN = 4


def score_prompts(
    model: Model, prompts: Sequence[Prompt], rows: Sequence[Fields], *, states: bool = False
) -> list[Observation]:
    """One call to the model. `Observer` divides larger work, and stores the answers."""
    owners, requests, shortened = [], [], []
    for index, prompt in enumerate(prompts):
        for shown, inputs in fixed_prompts(prompt, rows):
            request, cut = fitted_request(model, shown, inputs)
            owners.append((index, shown))
            requests.append(request)
            shortened.append(cut)
    if hasattr(model, "answer"):
        answers = cast(Detailed, model).answer(requests, states)
    else:
        answers = [Answer(np.asarray(log_p)) for log_p in model.score(requests)]
    parts: list[list[Observation]] = [[] for _ in prompts]
    for (index, shown), answer, cut in zip(owners, answers, shortened):
        if np.isnan(answer.log_p).any():
            raise CandidateError("The model gave NaN logits. Try `dtype: float32`.")
        bounded = np.zeros(answer.log_p.shape, bool) if answer.bounded is None else answer.bounded
        seen = Observation(answer.log_p, bounded, cut, answer.states)
        parts[index].append(_widened(seen, shown, prompts[index]))
    return list(map(Observation.joined, parts))


def _widened(seen: Observation, shown: Prompt, prompt: Prompt) -> Observation:
    """With a column for every class of ``prompt``. Those outside a shortlist are not scored."""
    if not prompt.shortlist:
        return seen
    offered = np.array([name in shown.label_words for name in prompt.label_words])
    log_p = np.full((len(seen.log_p), len(offered)), np.nan)
    bounded = np.zeros(log_p.shape, bool)
    log_p[:, offered], bounded[:, offered] = seen.log_p, seen.bounded
    return seen._replace(log_p=log_p, bounded=bounded)


def fitted_request(model: Model, prompt: Prompt, rows: Sequence[Fields]) -> tuple[Request, Flags]:
    """The request for ``rows``, and which of them had to be shortened to fit the window."""
    request, shortened = prompt.request(rows, model.quote), np.zeros(len(rows), bool)
    if model.window is None:
        return request, shortened
    room = room_left(model, prompt)
    # A token takes at least one byte, so most rows need no count.
    doubtful = [i for i, query in enumerate(request.queries) if len(query.encode()) >= room]
    lengths = model.lengths(prompt.request([rows[i] for i in doubtful], model.quote))
    long = [i for i, length in zip(doubtful, lengths) if length > model.window]
    if not long:
        return request, shortened
    if room < LEAST_ROOM:
        raise CandidateError(f"{too_long(model.window, room)} Use fewer or shorter examples.")
    rows = list(rows)
    for i in long:
        rows[i] = _shorten(model, prompt, rows[i], model.window - _MARGIN)
    shortened[long] = True
    return prompt.request(rows, model.quote), shortened


def room_left(model: Model, prompt: Prompt) -> int:
    """The tokens of the window that the prompt leaves for an input."""
    empty = prompt.request([dict.fromkeys(prompt.fields, "")], model.quote)
    return (model.window or 0) - model.lengths(empty)[0]


def too_long(window: int, room: int) -> str:
    return (
        f"The examples take {window - room} tokens and the model's window is {window}, which "
        "leaves too little for an input."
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
    if not prompt.varies:
        return [(prompt, rows)]
    return [(shown, [row]) for shown, row in zip(prompts_for(prompt, rows), rows)]
