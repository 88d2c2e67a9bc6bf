"""One input's lists of likely next tokens: at the start of the answer, and inside its labels."""

import math
import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from promptsweep.search.errors import ModelError
from promptsweep.search.models.endpoint.api import SEEDS, Api, listing
from promptsweep.search.models.endpoint.dialect import USUAL_CAPS, Context
from promptsweep.search.models.endpoint.failures import Refusal, ServerFault
from promptsweep.search.models.endpoint.replies import Reply

_END_OF_TURN = re.compile(r"|</s>|<[^<>\s]*(end|eo[st])[^<>\s]*>", re.I)  # llama.cpp's is empty


class Step(NamedTuple):
    """What one list tells of the labels."""

    listed: dict[str, float]  # only the tokens that continue a label
    end: float | None  # the log-probability that the label ends here, if that is listed
    bound: float  # no token that is not listed is likelier
    size: int  # of the whole list
    prompt_tokens: int


class Lists:
    def __init__(
        self, api: Api, context: Context, labels: Sequence[str], ending: str, longer: list[int]
    ) -> None:
        """``longer`` holds the further lengths to try. Those that are refused are removed."""
        self._api, self._longer = api, longer
        self._context, self._labels, self._ending = context, labels, ending
        self._chat = not isinstance(context.opening, str)
        self._steps: dict[str, Step] = {}
        self._asked: dict[str, int] = {}

    async def after(self, said: str) -> Step:
        """The list that follows ``said``, the beginning of a label."""
        if said not in self._steps:
            self._steps[said] = await self._fetch(said, self._api.dialect.top)
        return self._steps[said]

    def may_lengthen(self, said: str) -> bool:
        is_full = self._steps[said].size >= self._asked[said]
        return is_full and self._asked[said] < max(self._longer, default=0)

    async def lengthen(self, said: str) -> None:
        top = min((top for top in self._longer if top > self._asked[said]), default=0)
        if top and (step := await self._fetch(said, top, Refusal, ServerFault)).size:
            self._steps[said] = step

    async def _fetch(self, said: str, top: int, *tolerated: type[Exception]) -> Step:
        self._asked[said] = top
        ask = partial(self._api.ask, partial(self._read, said, top), self._context, said)
        about, fields = [self._labels, self._ending], listing(self._context, top)
        for seed in SEEDS:
            found = await ask(about=about, tolerated=tolerated, seed=seed, **fields)
            if found is None:
                self._longer[:] = [length for length in self._longer if length < top]
                return Step({}, None, 0.0, 0, 0)
            if (step := Step(*found)).size:
                break
        return step

    def _read(self, said: str, top: int, reply: Reply) -> Step:
        if reply.blank:
            return Step({}, None, 0.0, 0, reply.prompt_tokens)
        if not (ranked := reply.listed):
            raise ModelError(
                f"{self._api.client.endpoint.url} has stopped returning log-probabilities. "
                "Restore the server's settings, then run again."
            )
        # A drawn token may follow a full list, however unlikely it is. That would lower the bound.
        if len(ranked) - 1 in (top, *USUAL_CAPS) and ranked[-1][0] == reply.first_token:
            ranked = ranked[:-1]
        rest = max(1 - sum(math.exp(p) for _, p in ranked), 1e-6)  # below that it is rounding
        bound = min(ranked[-1][1], math.log(rest))
        # Reversed, so that the likelier of two tokens with the same text is kept.
        listed = dict(reversed(ranked))
        if self._chat and not said:
            listed = _without_leading_space(listed)
        end = None
        if said in self._labels:
            end = max((p for token, p in listed.items() if self._closes(token)), default=None)
        rests = [label[len(said) :] for label in self._labels if label.startswith(said)]
        starts = sorted({rest[: size + 1] for rest in rests for size in range(len(rest))})
        useful = {token: listed[token] for token in starts if token in listed}
        return Step(useful, end, bound, len(ranked), reply.prompt_tokens)

    def _closes(self, token: str) -> bool:
        if self._chat:
            return bool(_END_OF_TURN.fullmatch(token))
        return bool(token) and self._ending.startswith(token)


def _without_leading_space(listed: dict[str, float]) -> dict[str, float]:
    """Under some chat templates an answer's first token holds a space that the reply does not."""
    spaced = {token[1:]: p for token, p in listed.items() if token.startswith(" ")}
    # Elsewhere a stray ` refund` must not stand in for a likely `ref` + `und`.
    is_usual = sum(map(math.exp, spaced.values())) > 0.5
    return listed | spaced if is_usual else listed
