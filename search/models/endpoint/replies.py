"""A server's JSON as one value, whichever of the two layouts of log-probabilities it uses."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from promptsweep.search.errors import CandidateError

_NEVER = -9999.0  # the API's stand-in for log 0
_UNREADABLE = "\ufffd"  # a token that is only a part of a character


@dataclass(frozen=True)
class Reply:
    model: str
    text: str
    finished: bool  # False when it ran into max_tokens
    thinking: bool
    prompt_tokens: int
    completion_tokens: int
    token_logprobs: list[float | None]  # under `echo`, the prompt's come first
    first_token: str
    listed: list[tuple[str, float]]  # the likeliest first tokens, best first

    @property
    def blank(self) -> bool:
        """Servers omit log-probabilities when they draw an end marker or part of a character."""
        ended_at_once = self.finished and self.completion_tokens <= 1
        return not self.listed and (ended_at_once or self.text[-1:] in ("", _UNREADABLE))


def read_reply(data: Any, redact: Callable[[str], str]) -> Reply:
    choice, usage = data["choices"][0], data["usage"]
    message = choice.get("message") or {}
    logprobs = choice.get("logprobs") or {}
    first_token, listed = "", []
    if logprobs.get("content"):  # chat, and llama.cpp's completions
        first = logprobs["content"][0]
        first_token = _token(first)
        listed = [(_token(entry), entry["logprob"]) for entry in first.get("top_logprobs") or []]
    elif logprobs.get("tokens") and logprobs.get("top_logprobs"):
        first_token = logprobs["tokens"][0]
        listed = list((logprobs["top_logprobs"][0] or {}).items())
    return Reply(
        model=redact(data.get("model") or ""),
        text=redact(choice.get("text") or message.get("content") or ""),
        finished=choice.get("finish_reason") != "length",
        thinking=bool(message.get("reasoning") or message.get("reasoning_content")),
        prompt_tokens=int(usage["prompt_tokens"]),
        completion_tokens=int(usage.get("completion_tokens") or 0),
        token_logprobs=logprobs.get("token_logprobs") or [],
        first_token=first_token,
        listed=sorted(((token, checked(p)) for token, p in listed), key=lambda pair: -pair[1]),
    )


def checked(logprob: float | None) -> float:
    # JSON has no NaN, so most servers send null for it.
    if logprob is None or math.isnan(logprob):
        raise CandidateError(
            "The server returned NaN log-probabilities. Serve the model at a higher precision."
        )
    return max(logprob, _NEVER)


def _token(entry: dict[str, Any]) -> str:
    # llama.cpp's text for part of a character is empty, as it is for the end of a turn.
    raw = entry.get("bytes")
    return bytes(raw).decode(errors="replace") if raw else str(entry["token"])
