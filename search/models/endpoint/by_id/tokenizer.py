"""Requests as token ids, from the server's own tokenizer and chat template.

Each context is tokenized whole. What a label adds depends only on the context's last tokens, so
it is asked once and then reused.
"""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.base import Message, Request
from promptsweep.search.models.endpoint.by_id.engine import Engine
from promptsweep.search.models.endpoint.dialect import Context
from promptsweep.search.models.local.tree import Question, Tokens, common_length, nested

# A chat context ends in this answer, which no label begins like. An answer is needed because a
# template may put more before it than its generation prompt holds.
_PLACEHOLDER = "\ufdd2"
_MOST_REPLACED = 16  # tokens at the end of a context that a label can change
_MOST_JOINS = 1 << 16  # bounds the memory for contexts that never end alike


class Join(NamedTuple):
    """What appending a text does to a context's tokens."""

    replaced: int  # how many it takes off the end
    added: Tokens


class Tokenizer:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._joins: dict[tuple[Tokens, str], Join] = {}
        self._end_of_turn: Tokens = ()
        self._lock = asyncio.Lock()  # so that concurrent queries ask for a label once

    async def question(self, request: Request, query: str) -> Question:
        context, chat = Context(request.opening, query), not isinstance(request.opening, str)
        tokens = await self._encode(context, _PLACEHOLDER if chat else "")
        joins = [await self._join(context, tokens, label) for label in request.labels]
        kept, labels = _aligned(tokens, joins)
        if labels and nested(labels):
            # One label opens another, so each is scored up to the first token after its end.
            if chat:
                end = await self.end_of_turn()
                joins = [Join(join.replaced, join.added + end) for join in joins]
            else:
                texts = [label + request.ending for label in request.labels]
                joins += [await self._join(context, tokens, text) for text in texts]
                start, both = _aligned(tokens, joins)
                joins = [
                    Join(len(tokens) - start, closed[: common_length(closed, label) + 1])
                    for label, closed in zip(both, both[len(labels) :])
                ]
            kept, labels = _aligned(tokens, joins)
            if len(set(labels)) < len(labels) or not all(labels):
                raise CandidateError(
                    f"The model's tokenizer cannot tell the label words {list(request.labels)} "
                    "apart. Choose other label_words."
                )
        return Question(tokens[:kept], labels, 0)

    async def end_of_turn(self) -> Tokens:
        """The token that follows an answer: where two answered conversations part."""
        if not self._end_of_turn:
            found = []
            for answer in ("A", "A,"):
                turns = (Message("user", "Q"), Message("assistant", answer), Message("user", "Q"))
                found.append(await self._engine.tokenize(self._engine.api.dialect.chat(turns)))
            self._end_of_turn = found[0][common_length(*found) :][:1]
        return self._end_of_turn

    async def _join(self, context: Context, tokens: Tokens, text: str) -> Join:
        async with self._lock:
            for size in range(1, _MOST_REPLACED + 3):
                if known := self._joins.get((tokens[-size:], text)):
                    return known
            whole = await self._encode(context, text)
            shared = common_length(tokens, whole)
            join = Join(len(tokens) - shared, whole[shared:])
            if len(self._joins) == _MOST_JOINS:
                self._joins.clear()
            # Nothing merges across a token that is left as it was. The one before that can still
            # decide where the text is split into words, as in `?'` + `s` against `it'` + `s`.
            self._joins[tokens[max(shared - 2, 0) :], text] = join
            return join

    async def _encode(self, context: Context, answer: str) -> Tokens:
        if isinstance(context.opening, str):
            return await self._engine.tokenize({"prompt": context.opening + context.query + answer})
        turns = (*context.opening, Message("user", context.query))
        return await self._engine.tokenize(self._engine.api.dialect.chat(turns, answer))


def _aligned(tokens: Tokens, joins: Sequence[Join]) -> tuple[int, tuple[Tokens, ...]]:
    """How many of the context's tokens every join leaves, and what follows those for each."""
    kept = len(tokens) - max((join.replaced for join in joins), default=0)
    return kept, tuple(tokens[kept : len(tokens) - join.replaced] + join.added for join in joins)
