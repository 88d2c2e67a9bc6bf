"""What a server's error status means for the user."""

import json
import re

import openai

from promptsweep.search.errors import CandidateError, ModelError, PromptsweepError
from promptsweep.search.models.endpoint.keys import Key, how_to_pair

NO_QUOTA = "insufficient_quota"
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too long|maximum model length", re.I)
_FILTERED = ("content_filter", "invalid_prompt")


class Refusal(ModelError):
    """The server is up, but does not take a request of this form."""

    def __init__(self, url: str, status: int, reason: str) -> None:
        super().__init__(f"{url} refused a request with HTTP {status}: {reason}")
        self.status, self.reason = status, reason


class Forbidden(ModelError):
    """HTTP 401 or 403: the key is wrong, or it does not allow this request."""


class ServerFault(ModelError):
    """HTTP 500, after every retry."""


UNSUPPORTED = (Refusal, Forbidden, ServerFault)  # how servers and gateways answer an unknown route


def explain(error: openai.APIStatusError, url: str, key: Key) -> PromptsweepError:
    status = error.status_code
    message = error.body.get("message") if isinstance(error.body, dict) else None
    reason = " ".join(redact(str(message or error.body or "no reason"), key).split())[:400]
    if status in (401, 403):
        # Without the server's words: they often hold a part of the key.
        if key.value:
            return Forbidden(f"{url} refused the key in {key.variable} (HTTP {status}). Check it.")
        pairing = f"Put it in a variable such as MY_KEY, and {how_to_pair('MY_KEY', url)}"
        fix = f"Set {key.variable}" if key.variable else pairing
        return Forbidden(f"{url} needs a key (HTTP {status}). {fix}.")
    if status == 402 or NO_QUOTA in json.dumps(error.body):
        return ModelError(f"The quota at {url} is used up. Add credit, then run again.")
    if status == 429:
        return ModelError(
            f"{url} is still limiting the rate ({reason}). "
            "Lower endpoint.concurrency or wait, then run again."
        )
    if status >= 500 and status != 501:
        kind = ServerFault if status == 500 else ModelError
        return kind(f"{url} failed with HTTP {status}: {reason}")
    if status == 413 or _TOO_LONG.search(reason):
        return CandidateError(
            f"The prompt is too long for the server ({reason}). Use fewer examples, or set "
            "endpoint.window below the server's limit so that long inputs are shortened."
        )
    if error.code in _FILTERED:
        return CandidateError(f"The server's content filter blocked the prompt: {reason}")
    return Refusal(url, status, reason)


def redact(text: str, key: Key) -> str:
    # A shorter key is a placeholder, such as EMPTY, and may occur in text by chance.
    return text.replace(key.value, "[key]") if len(key.value) > 5 else text
