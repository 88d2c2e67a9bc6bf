"""Requests to one server, through the openai SDK, within the limits that the user has set."""

import asyncio
from collections import Counter
from collections.abc import Callable
from typing import Any

import openai

from promptsweep.search.errors import ModelError
from promptsweep.search.models.endpoint.failures import NO_QUOTA, Refusal, explain, redact
from promptsweep.search.models.endpoint.keys import find_key, is_sdk_default
from promptsweep.search.models.settings import Endpoint

type Body = dict[str, Any]
_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent")


class CapReached(ModelError):
    """The worker has sent `max_requests` requests."""


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.usage: Counter[str] = Counter()
        self._key = find_key(endpoint)
        self._slots = asyncio.Semaphore(endpoint.concurrency)
        hooks: dict[str, list[Any]] = {"response": [_skip_useless_retries]}
        if not is_sdk_default(endpoint.url):
            hooks["request"] = [self._own_headers_only]
        self._sdk = openai.AsyncOpenAI(
            base_url=endpoint.url,
            api_key=self._key.value or "none",  # given nothing, the SDK would read OPENAI_API_KEY
            # A wrong URL should fail in seconds; a server that has once answered gets longer.
            max_retries=min(endpoint.retries, 2),
            timeout=openai.Timeout(endpoint.timeout, connect=5),
            http_client=openai.DefaultAsyncHttpxClient(event_hooks=hooks, follow_redirects=False),
        )

    def charge(self, prompts: int = 1) -> int:
        """Counts as many of these prompts as `max_requests` leaves room for, at least one."""
        if (cap := self.endpoint.max_requests) is not None:
            prompts = min(prompts, cap - self.usage["requests"])
        if prompts < 1:
            raise CapReached(f"Stopped at endpoint.max_requests, {cap}. Run again to resume.")
        self.usage["requests"] += prompts
        return prompts

    async def send[T](self, path: str, body: Body | None, read: Callable[[Any], T]) -> T:
        """POST ``body``, or GET without one. ``read`` takes what is wanted from the JSON."""
        url = self.endpoint.url
        try:
            async with self._slots:
                if body is None:
                    data: Any = await self._sdk.get(path, cast_to=object)
                else:
                    data = await self._sdk.post(path, body=body, cast_to=object)
            for name in ("prompt_tokens", "completion_tokens"):
                self.usage[name] += int((data.get("usage") or {}).get(name) or 0)
            self._sdk.max_retries = self.endpoint.retries
            return read(data)
        except openai.APIStatusError as error:
            failure = explain(error, url, self._key)
        except openai.APITimeoutError:
            failure = ModelError(
                f"{url} did not answer in time. Check the server, or raise endpoint.timeout."
            )
        except openai.APIConnectionError:
            failure = ModelError(f"Cannot reach {url}. Check endpoint.url and start the server.")
        except AttributeError, LookupError, TypeError, ValueError:
            failure = Refusal(url, 200, "the reply lacks the results or their token counts")
        # Raised out here, so that no traceback holds the SDK's error, which may quote the key.
        raise failure

    def redact(self, text: str) -> str:
        return redact(text, self._key)

    async def close(self) -> None:
        await self._sdk.close()

    async def _own_headers_only(self, request: Any) -> None:
        """The SDK adds account ids and custom headers from ``OPENAI_*`` variables."""
        for name in set(request.headers) - set(_HEADERS):
            del request.headers[name]
        if self._key.value:
            request.headers["authorization"] = f"Bearer {self._key.value}"


async def _skip_useless_retries(response: Any) -> None:
    """The SDK retries every 429 and 5xx unless this header tells it not to."""
    status = response.status_code
    if status == 501 or (status == 429 and NO_QUOTA.encode() in await response.aread()):
        response.headers["x-should-retry"] = "false"
