"""Which key a server gets.

A spec, study or exported prompt may come from someone else, and it can name both a URL and a
variable. So only the user's environment pairs a variable with a server, on this machine too.
"""

import os
import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from promptsweep.search.errors import ModelError
from promptsweep.search.models.settings import Endpoint

PAIRS = "PROMPTSWEEP_KEY_URLS"  # VARIABLE=URL, separated by commas
OPENAI_KEY = "OPENAI_API_KEY"
_PAIR = re.compile(r"([A-Z_][A-Z0-9_]*)=(https?://\S+)")


class Key(NamedTuple):
    variable: str | None  # None when the environment pairs none with the server
    value: str  # may be empty


def find_key(endpoint: Endpoint) -> Key:
    wanted, url = endpoint.key_env, endpoint.url
    listed = map(_PAIR.fullmatch, os.environ.get(PAIRS, "").replace(",", " ").split())
    paired = [pair[1] for pair in listed if pair and _is_under(url, pair[2])]
    usual = [OPENAI_KEY] if is_sdk_default(url) else []
    if wanted and wanted in paired + usual:
        variable = wanted
    elif paired:
        variable = paired[0]
    elif wanted:
        raise ModelError(
            f"endpoint.key_env asks to send the value of {wanted} to {url}, which a file cannot "
            f"decide. If {wanted} holds your key for that server, {how_to_pair(wanted, url)}. "
            "Otherwise remove key_env."
        )
    else:
        return Key(OPENAI_KEY, _read(OPENAI_KEY)) if usual else Key(None, "")
    if not (value := _read(variable)):
        raise ModelError(f"Set {variable} to the key for {url}.")
    return Key(variable, value)


def how_to_pair(variable: str, url: str) -> str:
    if os.environ.get(PAIRS):
        return f"add `{variable}={url}` to {PAIRS}, with the variable's name before the URL"
    return f"set the environment variable {PAIRS} to `{variable}={url}`"


def is_sdk_default(url: str) -> bool:
    """Whether this is the server that the user's ``OPENAI_*`` variables are meant for."""
    return _is_under(url, os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com")


def _read(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    # The HTTP library would quote a malformed header in its error.
    if not (key.isascii() and key.isprintable()):
        raise ModelError(f"{variable} holds characters that no key has. Copy the key again.")
    return key


def _is_under(url: str, base: str) -> bool:
    """The path counts too, since one gateway may serve many accounts."""
    parts, start = _parts(url), _parts(base)
    return parts[: len(start)] == start and ".." not in parts


def _parts(url: str) -> list[str]:
    parts = urlsplit(url)
    host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    return [parts.scheme, host, *filter(None, unquote(parts.path).split("/"))]
