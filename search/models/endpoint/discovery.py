"""What a server can score, found by trying it: many accept a field and then ignore it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from promptsweep.search.errors import ModelError
from promptsweep.search.models.base import Format, Message
from promptsweep.search.models.endpoint.api import SEEDS, Api, listing
from promptsweep.search.models.endpoint.dialect import Context
from promptsweep.search.models.endpoint.failures import Forbidden, Refusal
from promptsweep.search.models.endpoint.replies import Reply

Method = Literal["echo", "next-token", "first-token"]

_QUESTION = "Count: one two three"
_TRIALS: dict[Format, Context] = {
    "plain": Context("", _QUESTION),
    "chat": Context((Message("system", "Be brief."),), _QUESTION),
}
_THINKING_MARKERS = ("<think>", "[THINK]", "<|channel|>")


@dataclass(frozen=True)
class Support:
    """How the standard API serves one prompt format."""

    api: Api
    method: Method
    served: str  # what the server calls the model


async def discover(api: Api) -> tuple[dict[Format, Support], dict[Format, str]]:
    """The formats that the server can score, and for each of the others, why it cannot."""
    supported: dict[Format, Support] = {}
    reasons: dict[Format, str] = {}
    for name, context in _TRIALS.items():
        try:
            found = await _examine(api, context)
        except Refusal as refusal:
            found = f"HTTP {refusal.status}, {refusal.reason}"
        if isinstance(found, Support):
            supported[name] = found
        else:
            reasons[name] = found
    if not supported:
        raise ModelError(
            f"{api.client.endpoint.url} cannot score {api.dialect.model!r}. "
            f"Completions: {reasons['plain']}. Chat: {reasons['chat']}. Check the model's name and "
            "that the URL ends in /v1, or choose a model that returns log-probabilities."
        )
    return supported, reasons


async def _examine(api: Api, context: Context) -> Support | str:
    api, reply = await _negotiate(api, context)
    if not reply.listed:
        return "no log-probabilities in the reply"
    method: Method
    if isinstance(context.opening, str):
        method = "echo" if await _echoes(api, context) else "next-token"
    elif reply.thinking or reply.listed[0][0] in _THINKING_MARKERS:
        return "the model thinks before it answers, and the server does not turn that off"
    else:
        method = "next-token" if await _continues_answers(api, context, reply) else "first-token"
    return Support(api, method, reply.model)


async def _negotiate(api: Api, context: Context) -> tuple[Api, Reply]:
    """Simplifies the request until the server takes it."""
    while True:
        try:
            return api, await _first_list(api, context)
        except Refusal as refusal:
            if (simpler := api.dialect.simplified(refusal)) is None:
                raise
            api = replace(api, dialect=simpler)
        except Forbidden:
            with suppress(Refusal):
                await api.trial(context)  # is forbidden too if the fault is the key's
            url = api.client.endpoint.url
            raise Refusal(url, 403, "log-probabilities are not allowed for this model") from None


async def _first_list(api: Api, context: Context) -> Reply:
    for seed in SEEDS:
        # `stop` is here only to learn whether generation may send it.
        fields = listing(context, api.dialect.top)
        reply = await api.trial(context, seed=seed, stop=["\ufdd0"], **fields)
        if not reply.blank:
            break
    return reply


async def _echoes(api: Api, context: Context) -> bool:
    try:
        reply = await api.trial(context, echo=True, logprobs=1)
    except Refusal, Forbidden:
        return False
    scores = reply.token_logprobs[: reply.prompt_tokens]
    has_prompt = len(reply.token_logprobs) > reply.completion_tokens
    return has_prompt and len(scores) == reply.prompt_tokens and None not in scores[1:]


async def _continues_answers(api: Api, context: Context, bare: Reply) -> bool:
    """A server that closes the begun answer and opens a new one adds more than its one token."""
    try:
        reply = await api.trial(context, "one")
    except Refusal:
        return False
    return reply.prompt_tokens == bare.prompt_tokens + 1
