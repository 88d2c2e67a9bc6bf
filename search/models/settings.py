"""Which model to use and how to reach it. Stored in studies and exports, so it holds no secret."""

import re
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from promptsweep.search.models.options import Options, entries
from promptsweep.search.values import Value

Dtype = Literal["auto", "float32", "bfloat16", "float16"]

# The fields of a request that decide what is scored and how the reply is laid out.
_OWN_FIELDS = re.compile(
    r"model|prompt|messages|echo|n|stream|stop|seed|temperature|top_[pk]|min_p|\w+_penalty"
    r"|max_\w*tokens|\w*logprob\w*|truncate_\w+|continue_final_message|add_generation_prompt"
    r"|chat_template"
)


class Endpoint(Value):
    """An OpenAI-compatible server."""

    url: str
    key_env: str | None = Field(None, pattern=r"^[A-Z_][A-Z0-9_]*$")  # the variable, not the key
    concurrency: PositiveInt = 8  # requests in flight, for each worker
    max_requests: PositiveInt | None = None  # for each worker and run
    window: PositiveInt | None = None  # the context length in tokens
    top_logprobs: PositiveInt = 200  # the length of list to ask for first
    retries: NonNegativeInt = 6
    timeout: PositiveFloat = 300  # seconds for one attempt
    extra_body: Options = Field(default_factory=dict)  # more fields for each request

    def __hash__(self) -> int:
        return hash(self.url)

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

    @field_validator("extra_body")
    @classmethod
    def _additions_only(cls, fields: Options) -> Options:
        if own := next(filter(_OWN_FIELDS.fullmatch, fields), None):
            raise ValueError(f"promptsweep sets `{own}` itself, and scores depend on it; remove it")
        for name, value in entries(fields):
            # A gateway that is given an address sends the request there, with its own keys.
            if isinstance(value, str) and "://" in value:
                raise ValueError(f"`{name}` is an address, and only `url` may give one; remove it")
        return fields


class ModelSettings(Value):
    name: str  # a hub name, a folder, or the model's name at the endpoint
    revision: str | None = None  # of a hub model: a branch, a tag or a commit
    dtype: Dtype = "auto"
    endpoint: Endpoint | None = None
    backend: str | None = None  # `vllm`, or `module:attr`: a Model class that takes these settings
    backend_options: Options = Field(default_factory=dict)

    def __hash__(self) -> int:
        return hash(self.name)
