"""The ``Model`` that a server stands behind."""

import copy
import re
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import PureWindowsPath
from typing import Self

from promptsweep.search.errors import InputError, ModelError
from promptsweep.search.models.base import Answer, Completion, Format, Request, Sampling
from promptsweep.search.models.endpoint.api import Api
from promptsweep.search.models.endpoint.by_id.scoring import IdScorer
from promptsweep.search.models.endpoint.by_id.servers import read_card
from promptsweep.search.models.endpoint.by_text.scoring import TextScorer
from promptsweep.search.models.endpoint.client import CapReached, Client
from promptsweep.search.models.endpoint.dialect import Dialect, added_fields
from promptsweep.search.models.endpoint.discovery import discover
from promptsweep.search.models.endpoint.generation import continue_text
from promptsweep.search.models.endpoint.ledger import Ledger
from promptsweep.search.models.endpoint.loop import Loop, map_bounded
from promptsweep.search.models.endpoint.scorer import Scorer, answer_all
from promptsweep.search.models.settings import Dtype, ModelSettings
from promptsweep.search.values import Array, digest

# The control markers of the common model families. Servers do not list their own.
_MARKER = re.compile(
    r"<[|\uff5c][^<>\s]+>|<[^<>\s]+\|>|</?(s|think)>|<([be]os|pad|unk|\w+_of_turn)>|\[/?INST\]"
)


class EndpointModel:
    batch = 1
    dtype: Dtype = "auto"
    revision: str | None = None

    def __init__(self, settings: ModelSettings) -> None:
        if (endpoint := settings.endpoint) is None:
            raise InputError(f"The settings for {settings.name!r} have no endpoint.")
        client = Client(endpoint)
        self.usage, self.window = client.usage, endpoint.window
        self._name, self._endpoint = settings.name, endpoint
        self._ledger, self._loop = Ledger(client.charge), Loop(client.close)
        self.close = self._loop.close
        dialect = Dialect(settings.name, endpoint.top_logprobs, added_fields(endpoint))
        try:
            api = Api(client, self._ledger, dialect)
            self._loop.run(self._ledger.call(partial(self._start, api)))
            if self.usage["requests"] == endpoint.max_requests:
                raise CapReached
        except CapReached:
            raise ModelError(
                f"endpoint.max_requests, {endpoint.max_requests}, is used up by the requests that "
                "test the server at each start, so no run can advance. Raise it: they usually "
                "number under 20."
            ) from None

    async def _start(self, api: Api) -> None:
        self._supported, self._reasons = await discover(api)
        self.formats: tuple[Format, ...] = tuple(self._supported)
        self._scorers: dict[Format, Scorer] = {}
        card = await read_card(api)
        for name, support in self._supported.items():
            self._scorers[name] = TextScorer(support, name == "chat")
            if card and card.engine:
                window = card.window - card.engine.reserved
                scorer = IdScorer(card.engine(support.api), window)
                if await scorer.works(name == "chat"):
                    self._scorers[name] = scorer
                    self.window = min(window, self._endpoint.window or window)
        self.weights = _served_as((card and card.source) or self._supported[self.formats[0]].served)
        self.identity = self._describe(self.weights)

    @property
    def replies(self) -> dict[str, str]:
        return self._ledger.replies

    @replies.setter
    def replies(self, saved: dict[str, str]) -> None:
        self._ledger.replies = saved

    @property
    def methods(self) -> dict[Format, str]:
        return {name: scorer.method for name, scorer in self._scorers.items()}

    def resuming(self, identity: str) -> Self | None:
        """See `Resumable`. The plainest method is lists of one length, read by their text."""
        if identity == self.identity:
            return self
        plain = copy.copy(self)
        plain._scorers = {
            name: TextScorer(support, name == "chat", lengthen=False)
            for name, support in self._supported.items()
        }
        plain.window = self._endpoint.window
        plain.identity = plain._describe(_served_as(self._supported[self.formats[0]].served))
        return plain if identity == plain.identity else None

    def quote(self, text: str) -> str:
        return _MARKER.sub(lambda match: match[0][0] + "\u200b" + match[0][1:], text)

    def lengths(self, request: Request) -> list[int]:
        return self._loop.run(self._scorer(request).lengths(request))

    def label_tokens(self, request: Request) -> list[list[str]]:
        return self._loop.run(self._scorer(request).label_tokens(request))

    def score(self, requests: Sequence[Request]) -> list[Array]:
        return [answer.log_p for answer in self.answer(requests)]

    def answer(self, requests: Sequence[Request], states: bool = False) -> list[Answer]:
        scored = [(self._scorer(request), request) for request in requests]
        work = partial(answer_all, scored, self._endpoint.concurrency)
        return self._loop.run(self._ledger.call(work))

    def generate(self, requests: Sequence[Request], sampling: Sampling) -> list[list[Completion]]:
        name = self.formats[0]
        texts = [f"{request.opening}{query}" for request in requests for query in request.queries]

        async def sample(draw: int) -> Completion:
            support = self._supported[name]
            return await continue_text(support, name == "chat", texts[draw], sampling, draw)

        work = partial(map_bounded, sample, range(len(texts)), self._endpoint.concurrency)
        samples = iter(self._loop.run(self._ledger.call(work)))
        return [list(islice(samples, len(request.queries))) for request in requests]

    def _scorer(self, request: Request) -> Scorer:
        name: Format = "plain" if isinstance(request.opening, str) else "chat"
        if name not in self._scorers:
            raise ModelError(
                f"{self._endpoint.url} cannot score the {name} format: {self._reasons[name]}. "
                f"Set `format: {self.formats[0]}`."
            )
        return self._scorers[name]

    def _describe(self, served: str) -> str:
        parts = [f"{name}: {method}" for name, method in self.methods.items()]
        if added := self._endpoint.extra_body:
            parts.append(f"extra_body {digest(added)[:8]}")
        return f"{self._name} {served} ({'; '.join(parts)})"


def _served_as(name: str) -> str:
    """llama.cpp answers to any name, and an alias may move. A path is cut at either slash."""
    return f"served as {PureWindowsPath(name).name}"
