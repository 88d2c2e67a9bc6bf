"""What scoring by id asks of a server, and the parts that vLLM and SGLang have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.branches import MOST_CHOICES, Branch
from promptsweep.search.models.endpoint.api import Api
from promptsweep.search.models.endpoint.client import Body
from promptsweep.search.models.local.tree import Tokens

# At the default concurrency of 8 this fills a batch of 256, the smallest that vLLM uses by default.
_MOST_PROMPTS = 32


class Read(NamedTuple):
    """One branch of one context."""

    context: Tokens
    name: str  # the context's digest
    branch: Branch

    @property
    def prompt(self) -> Tokens:
        return self.context + self.branch.path


class Engine(ABC):
    reserved = 0  # tokens of the context length that a prompt cannot use

    def __init__(self, api: Api) -> None:
        self.api = api

    @abstractmethod
    async def read(self, reads: Sequence[Read]) -> list[list[float]]:
        """The log-probabilities of each branch's choices."""

    async def tokenize(self, fields: Body) -> Tokens:
        """``fields`` holds a `prompt`, or `messages` and what else their template needs."""
        return await self._inquire("tokenize", fields, lambda data: tuple(map(int, data["tokens"])))

    async def decode(self, token: int) -> str:
        def read(data: Any) -> str:  # its name in vLLM, SGLang and llama.cpp
            return str(data.get("prompt") or data.get("text") or data.get("content") or "")

        fields = {"tokens": [token], "skip_special_tokens": False}
        return await self._inquire("detokenize", fields, read)

    async def _inquire[T](self, route: str, fields: Body, read: Callable[[Any], T]) -> T:
        """These routes are beside /v1. They run no model, and count towards no cap."""
        root = self.api.client.endpoint.url.rstrip("/").removesuffix("/v1")
        body = self.api.dialect.allowed({"model": self.api.dialect.model, **fields})
        return await self.api.client.send(f"{root}/{route}", body, read)


class BatchingEngine(Engine):
    """Takes many prompts, and one set of wanted tokens, in a request."""

    @abstractmethod
    async def next_tokens(self, prompts: Sequence[Tokens], choices: Tokens) -> list[list[float]]:
        """The log-probability of each choice after each prompt."""

    async def read(self, reads: Sequence[Read]) -> list[list[float]]:
        return [values for batch in _batches(reads) for values in await self._read_batch(batch)]

    async def _read_batch(self, batch: list[Read]) -> list[list[float]]:
        async def ask(indices: list[int]) -> list[list[float]]:
            reads = [batch[index] for index in indices]
            choices = tuple(sorted({token for read in reads for token in read.branch.choices}))
            rows = await self.next_tokens([read.prompt for read in reads], choices)
            found = [dict(zip(choices, row, strict=True)) for row in rows]
            return [[p[token] for token in read.branch.choices] for read, p in zip(reads, found)]

        model = self.api.dialect.model
        return await self.api.ledger.many([(model, read.name, read.branch) for read in batch], ask)


def check_read_whole(prompts: Sequence[Tokens], data: Any) -> None:
    sent, read = sum(map(len, prompts)), (data.get("usage") or {}).get("prompt_tokens")
    if read not in (None, sent):
        raise CandidateError(
            f"The server read {read} tokens where {sent} were sent. Start it without automatic "
            "truncation, or use fewer examples."
        )


def _batches(reads: Sequence[Read]) -> Iterator[list[Read]]:
    batch: list[Read] = []
    choices: set[int] = set()
    for read in reads:
        choices.update(read.branch.choices)
        if len(batch) == _MOST_PROMPTS or len(choices) > MOST_CHOICES:
            yield batch
            batch, choices = [], set(read.branch.choices)
        batch.append(read)
    if batch:
        yield batch
