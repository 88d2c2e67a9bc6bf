"""The form of request that a server accepts. Servers differ, so it is found by trial."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from promptsweep.search.models.base import Message, merge_system_turn
from promptsweep.search.models.endpoint.client import Body
from promptsweep.search.models.endpoint.failures import Refusal
from promptsweep.search.models.settings import Endpoint

# Some servers report log-probabilities after these settings, and default to the model's own.
_NEUTRAL = {"top_p": 1, "frequency_penalty": 0, "presence_penalty": 0}
_UNFILTERED = {"top_k": -1, "min_p": 0, "repetition_penalty": 1, "repeat_penalty": 1}
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}, "reasoning_effort": "none"}
_PREFILL = {"continue_final_message": True, "add_generation_prompt": False}
_OPTIONAL = frozenset([*_UNFILTERED, *_NO_THINKING, *_PREFILL, "seed", "stop"])
_LEAST_NEEDED_FIRST = (
    {*_UNFILTERED, *_PREFILL, "chat_template_kwargs"},
    {*_NEUTRAL},
    {"reasoning_effort"},
    {"seed", "stop"},
)
_LIMIT_FIELDS = {"max_tokens", "max_completion_tokens", "max_output_tokens"}
_USUAL_MINIMUMS = (4, 16)  # of those fields: OpenAI's recent chat models, and its Responses API
USUAL_CAPS = (20, 5)  # on the length of a list of likely tokens


class Context(NamedTuple):
    opening: str | tuple[Message, ...]
    query: str


def added_fields(endpoint: Endpoint) -> Body:
    fields: Body = dict(endpoint.extra_body)
    if urlsplit(endpoint.url).hostname == "openrouter.ai":
        # Otherwise it may pass the request to a provider that ignores `logprobs`.
        fields = _merged({"provider": {"require_parameters": True}}, fields)
    return fields


@dataclass(frozen=True)
class Dialect:
    model: str
    top: int  # how many likely tokens to ask for
    added: Body = field(default_factory=dict)  # sent whatever the server says of them
    refused: frozenset[str] = frozenset()
    limit_field: str = "max_tokens"
    least_tokens: int = 1
    system_role: bool = True

    def request(
        self, context: Context, answer: str = "", tokens: int = 1, **more: Any
    ) -> tuple[str, Body]:
        """The path and body that ask for ``tokens`` more of an ``answer`` that is already begun."""
        if isinstance(context.opening, str):
            prompt = context.opening + context.query + answer
            return "/completions", self.body(tokens, prompt=prompt, **more)
        turns = (*context.opening, Message("user", context.query))
        chat = self.chat(turns, answer)
        return "/chat/completions", self.body(tokens, **chat, **more)

    def body(self, tokens: int, **more: Any) -> Body:
        limit = {self.limit_field: max(tokens, self.least_tokens)}
        sampling = {"temperature": 1, **_NEUTRAL, **_UNFILTERED}
        return self.allowed({"model": self.model, **limit, **sampling, **more})

    def chat(self, turns: tuple[Message, ...], answer: str = "") -> Body:
        """The fields that a chat template is rendered from."""
        turns = turns if self.system_role else merge_system_turn(turns)
        turns = (*turns, Message("assistant", answer)) if answer else turns
        messages = [turn._asdict() for turn in turns]
        return {"messages": messages, **_NO_THINKING, **(_PREFILL if answer else {})}

    def allowed(self, body: Body) -> Body:
        return _merged({k: v for k, v in body.items() if k not in self.refused}, self.added)

    def simplified(self, refusal: Refusal) -> Self | None:
        """The dialect to try after a refusal, or None when there is none left."""
        words = set(re.findall(r"\w+", refusal.reason.lower()))
        optional = _OPTIONAL - self.refused
        if refusal.status == 404 and "parameters" in words:
            # OpenRouter has no provider that knows every field, and does not say which.
            group = next((group for group in _LEAST_NEEDED_FIRST if group - self.refused), None)
            return replace(self, refused=self.refused | group) if group else None
        if refusal.status not in (400, 422):
            return None
        shorter = next((replace(self, top=cap) for cap in USUAL_CAPS if cap < self.top), None)
        if named := (words & {*_OPTIONAL, *_NEUTRAL}) - self.refused:
            return replace(self, refused=self.refused | named)
        if "max_completion_tokens" in words and self.limit_field == "max_tokens":
            return replace(self, limit_field="max_completion_tokens")
        if words & {"logprobs", "top_logprobs"}:
            return shorter
        if words & _LIMIT_FIELDS and self.least_tokens < _USUAL_MINIMUMS[-1]:
            least = next(tokens for tokens in _USUAL_MINIMUMS if tokens > self.least_tokens)
            return replace(self, least_tokens=least)
        if words & {"system", "roles"} and self.system_role:
            return replace(self, system_role=False)
        return replace(self, refused=self.refused | optional) if optional else shorter


def _merged(ours: Body, theirs: Body) -> Body:
    both = {k for k, v in theirs.items() if isinstance(v, dict) and isinstance(ours.get(k), dict)}
    return ours | theirs | {key: ours[key] | theirs[key] for key in both}
