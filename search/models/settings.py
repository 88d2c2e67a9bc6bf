"""Which model to use and how to reach it. Stored in studies and exports, so it holds no secret."""

import re
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from promptsweep.search.values import Value

Dtype = Literal["auto", "float32", "bfloat16", "float16"]


class Endpoint(Value):
    """An OpenAI-compatible server."""

    url: str
    key_env: str | None = Field(None, pattern=r"^[A-Z_][A-Z0-9_]*$")  # the variable, not the key
    concurrency: PositiveInt = 8  # requests in flight, for each worker
    max_requests: PositiveInt | None = None  # for each worker and run
    window: PositiveInt | None = None  # the context length in tokens
    top_logprobs: PositiveInt = 200  # lowered to 20, then 5, if the server refuses it
    retries: NonNegativeInt = 6
    timeout: PositiveFloat = 300  # seconds for one attempt

    @field_validator("url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if not is_web or re.search(r"[\s\\#]", url):
            raise ValueError("give the server's base URL, such as http://localhost:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("the URL is stored, so keep keys out of it and use key_env")
        return url


class ModelSettings(Value):
    name: str  # a hub name, a folder, or the model's name at the endpoint
    revision: str | None = None  # of a hub model: a branch, a tag or a commit
    dtype: Dtype = "auto"
    endpoint: Endpoint | None = None
    backend: str | None = None  # `module:attr`: a Model class that takes these settings
    backend_options: dict[str, Any] = Field(default_factory=dict)
