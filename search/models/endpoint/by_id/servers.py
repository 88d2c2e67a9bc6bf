"""How vLLM, SGLang and llama.cpp each give chosen tokens, and how to tell which one is there."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.endpoint.api import LONGER_LISTS, Api
from promptsweep.search.models.endpoint.by_id.engine import (
    BatchingEngine,
    Engine,
    Read,
    check_read_whole,
)
from promptsweep.search.models.endpoint.client import Body
from promptsweep.search.models.endpoint.failures import UNSUPPORTED
from promptsweep.search.models.endpoint.replies import checked
from promptsweep.search.models.local.tree import Tokens


class Vllm(BatchingEngine):
    async def next_tokens(self, prompts: Sequence[Tokens], choices: Tokens) -> list[list[float]]:
        def read(data: Any) -> list[list[float]]:
            check_read_whole(prompts, data)
            found = {c["index"]: c["logprobs"]["top_logprobs"][0] for c in data["choices"]}
            names = [f"token_id:{token}" for token in choices]
            return [[checked(found[i][name]) for name in names] for i in range(len(prompts))]

        fields = {"logprobs": 1, "logprob_token_ids": choices, "return_tokens_as_token_ids": True}
        body = self.api.dialect.body(1, prompt=prompts, **fields)
        return await self.api.client.send("/completions", body, read)


class Sglang(BatchingEngine):
    reserved = 6  # its scheduler takes inputs of up to the context length less 6

    async def next_tokens(self, prompts: Sequence[Tokens], choices: Tokens) -> list[list[float]]:
        def log(p: float | None) -> float:  # it gives probabilities, in double precision
            return checked(-math.inf if p == 0 else p and math.log(p))

        def read(data: Any) -> list[list[float]]:
            check_read_whole(prompts, data)
            scores = data["scores"]
            return [[log(scores[i][j]) for j in range(len(choices))] for i in range(len(prompts))]

        body: Body = {"query": [], "items": prompts, "label_token_ids": choices}
        body |= {"model": self.api.dialect.model, "apply_softmax": False}
        return await self.api.client.send("/score", self.api.dialect.allowed(body), read)


class LlamaCpp(Engine):
    """It cannot be asked for chosen tokens, but its lists give ids and may be of any length."""

    async def read(self, reads: Sequence[Read]) -> list[list[float]]:
        return [await self._lengthen_until_listed(read) for read in reads]

    async def tokenize(self, fields: Body) -> Tokens:
        text = fields.get("prompt")
        if text is None:
            text = await self._inquire("apply-template", fields, lambda data: data["prompt"])
        return await super().tokenize({"content": text, "add_special": True})

    async def _lengthen_until_listed(self, read: Read) -> list[float]:
        dialect = self.api.dialect
        for top in (dialect.top, *(top for top in LONGER_LISTS if top > dialect.top)):
            key = (dialect.model, read.name, read.branch, top)
            if found := await self.api.ledger.one(key, partial(self._list, read, top)):
                return list(found)
        raise CandidateError("The server's list of tokens lacks a label's. Set other label_words.")

    async def _list(self, read: Read, top: int) -> list[float] | None:
        def pick(data: Any) -> list[float] | None:
            check_read_whole([read.prompt], data)
            entries = data["choices"][0]["logprobs"]["content"][0]["top_logprobs"]
            listed = {entry["id"]: entry["logprob"] for entry in entries}
            wanted = read.branch.choices
            return [checked(listed[t]) for t in wanted] if set(wanted) <= listed.keys() else None

        # It sends no list after drawing part of a character, so it is made to draw a letter.
        # The list is taken before the bias.
        body = self.api.dialect.body(1, prompt=read.prompt, logprobs=top, logit_bias=[["A", 1000]])
        return await self.api.client.send("/completions", body, pick)


class Card(NamedTuple):
    """What the server's list of models says of this one."""

    engine: type[Engine] | None
    window: int
    source: str  # the folder or hub name behind the name that it is served under, if it is given


async def read_card(api: Api) -> Card | None:
    def read(data: Any) -> Card:
        cards = {card["id"]: card for card in data["data"]}
        card = cards.get(api.dialect.model) or data["data"][0]
        if card["owned_by"] == "llamacpp":  # it answers to any name
            return Card(LlamaCpp, int(card["meta"]["n_ctx"]), "")
        card = cards[api.dialect.model]
        base = cards.get(card.get("parent"), card)  # an adapter has its base model's window
        engines: dict[str, type[Engine]] = {"vllm": Vllm}
        if base is card:  # SGLang's scoring API would ignore an adapter
            engines["sglang"] = Sglang
        source = api.client.redact(card.get("root") or "")
        return Card(engines.get(card["owned_by"]), int(base["max_model_len"]), source)

    try:
        return await api.client.send("/models", None, read)
    except UNSUPPORTED:
        return None
