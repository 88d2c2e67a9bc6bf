"""Whole labels from lists of next tokens, with one request for each branch of the labels' tree."""

import math
from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.base import Request
from promptsweep.search.models.endpoint.api import LONGER_LISTS
from promptsweep.search.models.endpoint.by_text.lists import Lists
from promptsweep.search.models.endpoint.by_text.truncation import check_uncut
from promptsweep.search.models.endpoint.by_text.words import (
    Words,
    estimated_lengths,
    joining_text,
    split_words,
)
from promptsweep.search.models.endpoint.dialect import Context
from promptsweep.search.models.endpoint.discovery import Support
from promptsweep.search.models.endpoint.replies import Reply, checked
from promptsweep.search.models.endpoint.scorer import Row


class Score(NamedTuple):
    log_p: float
    seen: bool  # False when log_p is only an upper bound
    first_token: str | None = None


class TextScorer:
    batch = 1

    def __init__(self, support: Support, chat: bool, *, lengthen: bool = True) -> None:
        self._api, self._kind, self._chat = support.api, support.method, chat
        self._words = Words(self._api, chat)
        top = self._api.dialect.top
        uncapped = top == self._api.client.endpoint.top_logprobs
        self._longer = list(LONGER_LISTS) if lengthen and uncapped and self._kind != "echo" else []
        self.method = f"{self._kind}, top {top}" + (" or more" if self._longer else "")

    async def lengths(self, request: Request) -> list[int]:
        return estimated_lengths(request)

    async def label_tokens(self, request: Request) -> list[list[str]]:
        """Words stand in for tokens."""
        self.check(request)
        words = [split_words(label) for label in request.labels]
        if self._kind == "first-token":
            return [label[:1] for label in words]
        if any(long[: len(short)] == short for short, long in permutations(words, 2)):
            return [[*label, request.ending[:1] or "<end of turn>"] for label in words]
        return words

    def check(self, request: Request) -> None:
        if self._kind == "first-token":
            _refuse_shared(request.labels, [split_words(label)[0] for label in request.labels])

    async def rows(self, request: Request, queries: Sequence[str]) -> list[Row]:
        return [await self._row(request, query) for query in queries]

    async def _row(self, request: Request, query: str) -> Row:
        moved = "" if self._chat else joining_text(query, request.labels)
        context = Context(request.opening, query.removesuffix(moved))
        labels = [moved + label for label in request.labels]
        lists = Lists(self._api, context, labels, request.ending, self._longer)
        start = (await lists.after("")).prompt_tokens
        await check_uncut(self._api, context, start)
        closed = await self._words.nested(labels)
        scores = []
        for label in labels:
            score = await self._walk(lists, label, closed)
            # On vLLM `echo` bypasses the prefix cache, so it is asked only what the lists lack.
            if self._kind == "echo" and not score.seen:
                ending = request.ending if closed else ""
                score = await self._echo(context, start, label, ending) or score
            scores.append(score)

        usage = self._api.client.usage
        if self._kind == "first-token":
            _refuse_shared(request.labels, [score.first_token for score in scores])
            usage["partial_labels"] += sum(
                score.seen and score.first_token != label for score, label in zip(scores, labels)
            )
        usage["labels"] += len(scores)
        usage["bounded_labels"] += sum(not score.seen for score in scores)
        if any(score.seen for score in scores):
            return Row([score.log_p for score in scores], [not score.seen for score in scores])
        return Row([-math.inf] * len(scores), [False] * len(scores))  # an abstention

    async def _walk(self, lists: Lists, label: str, closed: bool) -> Score:
        """Follows the label token by token. If ``closed``, the token after it counts too."""
        said, log_p = "", 0.0
        while True:
            step, rest = await lists.after(said), label[len(said) :]
            if not rest and step.end is not None:
                return Score(log_p + step.end, True)
            token = await self._words.next_token(rest, step.listed) if rest else None
            if token is None:
                if lists.may_lengthen(said) and (not rest or await self._words.can_be_listed(rest)):
                    await lists.lengthen(said)
                    continue
                return Score(log_p + step.bound, False)
            said, log_p = said + token, log_p + step.listed[token]
            if self._kind == "first-token":
                return Score(log_p, True, token)
            if said == label and not closed:
                return Score(log_p, True)
            if (await lists.after(said)).prompt_tokens != step.prompt_tokens + 1:
                return Score(log_p, False)  # the server read the text back as other tokens

    async def _echo(self, context: Context, start: int, label: str, ending: str) -> Score | None:
        def read(reply: Reply) -> list[float | None]:
            first = min(start, reply.prompt_tokens - 1)  # never an empty span
            return reply.token_logprobs[first : reply.prompt_tokens]

        span = await self._api.ask(
            read, context, label + ending, about=start, echo=True, logprobs=1
        )
        if ending:
            span = span[: await self._words.size(label) + 1]
        return Score(sum(map(checked, span)), True) if span else None


def _refuse_shared(labels: tuple[str, ...], starts: Sequence[str | None]) -> None:
    for start in starts:
        if start and starts.count(start) > 1:
            alike = [label for label, other in zip(labels, starts) if other == start]
            raise CandidateError(
                f"The label words {alike} all start with {start!r}, and this server scores only "
                "the first token of an answer. Set label_words that start differently."
            )
