"""The completions or the chat API of one server."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from promptsweep.search.models.endpoint.client import Body, Client
from promptsweep.search.models.endpoint.dialect import Context, Dialect
from promptsweep.search.models.endpoint.ledger import Ledger
from promptsweep.search.models.endpoint.replies import Reply, read_reply

SEEDS = (1, 2, 3)  # a reply that is blank is drawn again, with each of these in turn
# A list that lacks a label is asked for again at these lengths. The last holds any vocabulary.
LONGER_LISTS = (3_000, 30_000, 300_000)


@dataclass(frozen=True)
class Api:
    client: Client
    ledger: Ledger
    dialect: Dialect

    async def trial(self, context: Context, answer: str = "", **fields: Any) -> Reply:
        """A start-up request, whose reply is not kept."""
        self.client.charge()
        return await self._post(*self.dialect.request(context, answer, **fields))

    async def ask(
        self,
        read: Callable[[Reply], object],
        context: Context,
        answer: str = "",
        *,
        about: object = None,
        lasting: bool = False,
        tolerated: tuple[type[Exception], ...] = (),
        **fields: Any,
    ) -> Any:
        """What ``read`` takes from the reply, which is kept. A ``tolerated`` failure gives None.

        ``about`` is whatever ``read`` depends on besides the request.
        """
        path, body = self.dialect.request(context, answer, **fields)

        async def post() -> object:
            try:
                return read(await self._post(path, body))
            except tolerated:
                return None

        return await self.ledger.one([path, body, about], post, lasting)

    async def count(self, context: Context, **options: Any) -> Any:
        """The number of tokens in the prompt, as the server read it."""
        return await self.ask(lambda reply: reply.prompt_tokens, context, **options)

    async def _post(self, path: str, body: Body) -> Reply:
        return await self.client.send(path, body, partial(read_reply, redact=self.client.redact))


def listing(context: Context, top: int) -> Body:
    """The fields that ask for the ``top`` likeliest next tokens."""
    if isinstance(context.opening, str):
        return {"logprobs": top}
    return {"logprobs": True, "top_logprobs": top}
