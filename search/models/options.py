"""Free-form options that are passed on to a server or a back end.

They are stored in studies and exports, so anything that looks like a secret is refused.
"""

import os
import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, JsonValue

_SECRET_NAME = re.compile(
    r"(api|access|private|^)[-_]?key$|(auth|access|api|hf|hub|session|^)[-_]?token$"
    r"|secret|passw|credential|authoriz|cookie|headers",
    re.I,
)
_SECRET_VALUE = re.compile(r"\b(sk-|hf_|bearer )[\w-]{12}|://[^/\s]*@", re.I)
_SECRET_VARIABLE = re.compile(r"KEY$|TOKEN$|SECRET|PASSW")
_SHORTEST_SECRET = 12  # a shorter value, such as EMPTY, may occur in an option by chance


def entries(value: JsonValue, name: str = "") -> Iterator[tuple[str, JsonValue]]:
    """Each value at any depth, with the name that it stands under."""
    yield name, value
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from entries(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from entries(inner, name)


def _without_secrets(options: dict[str, JsonValue]) -> dict[str, JsonValue]:
    known = [
        value
        for name, value in os.environ.items()
        if _SECRET_VARIABLE.search(name) and len(value) >= _SHORTEST_SECRET
    ]
    for name, value in entries(options):
        text = value if isinstance(value, str) else ""
        if _SECRET_NAME.search(name) or _SECRET_VALUE.search(text) or any(k in text for k in known):
            raise ValueError(
                f"`{name}` looks like a secret, and these options are stored in studies and "
                "exports; keep it in the environment"
            )
    return options


Options = Annotated[dict[str, JsonValue], AfterValidator(_without_secrets)]
