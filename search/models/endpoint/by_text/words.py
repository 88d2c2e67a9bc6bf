"""Where a label's tokens begin and end, learned from usage counts: there is no tokenizer here."""

import math
import re
from collections.abc import Iterable
from itertools import permutations

from promptsweep.search.models.base import Request
from promptsweep.search.models.endpoint.api import Api
from promptsweep.search.models.endpoint.dialect import Context

_WORD = re.compile(r" ?\S+|\s")  # no token spans two of these
_BYTES_PER_TOKEN = 3.5  # a little below English text's, so that lengths err on the long side
_TOKENS_PER_TURN = 5


def estimated_lengths(request: Request) -> list[int]:
    opening, markers = request.opening, 0
    if not isinstance(opening, str):
        markers = _TOKENS_PER_TURN * (len(opening) + 2)
        opening = "".join(turn.content for turn in opening)
    shared = len((opening + max(request.labels, key=len, default="")).encode())
    sizes = (shared + len(query.encode()) for query in request.queries)
    return [markers + math.ceil(size / _BYTES_PER_TOKEN) for size in sizes]


def split_words(label: str) -> list[str]:
    return _WORD.findall(label)


def joining_text(query: str, labels: Iterable[str]) -> str:
    """The end of ``query`` that may share a token with a label, as in ``Topic:`` + ``-1``."""
    joins_marks = any(re.match(r"[^\w\s]", label) for label in labels)
    match = re.search(r"( | ?[^\w\s]+)\Z" if joins_marks else r" \Z", query[-16:])
    return match[0] if match else ""


class Words:
    def __init__(self, api: Api, chat: bool) -> None:
        self._api, self._chat = api, chat

    async def size(self, text: str) -> int:
        """The number of tokens in a label or a part of one."""
        words = split_words(text)
        longer = [word for word in words if len(word.encode()) > 1]
        # Each count is of one word in the same frame, and `x` is one token.
        extra = [await self._count(word) - await self._count("x") for word in longer]
        return len(words) + sum(max(0, tokens) for tokens in extra)

    async def next_token(self, rest: str, listed: Iterable[str]) -> str | None:
        """The listed token with which the tokenizer would begin ``rest``.

        ` bill` may be listed while ` billing` is not. It is the wrong start if it leaves as many
        tokens to go as there were.
        """
        word = split_words(rest)[0]
        for token in sorted((t for t in listed if t and word.startswith(t)), key=len, reverse=True):
            if token == word:
                return token
            size = await self.size(word)
            if size > 1 and await self.size(word[len(token) :]) == size - 1:
                return token
        return None

    async def can_be_listed(self, rest: str) -> bool:
        """False if ``rest`` begins with a token that is part of a character, and has no text."""
        word = split_words(rest)[0]
        return await self.size(word) == 1 or await self.size(word.lstrip()[:1]) <= 1

    async def nested(self, labels: Iterable[str]) -> bool:
        """Whether the tokens of one label open another."""
        for short, long in permutations(labels, 2):
            if long.startswith(short):
                apart = await self.size(short) + await self.size(long[len(short) :])
                if apart == await self.size(long):
                    return True
        return False

    async def _count(self, word: str) -> int:
        # Framed so that it merges with nothing, and no chat template trims it.
        context = Context(() if self._chat else "", f"x\n{word} x")
        return int(await self._api.count(context, lasting=True))
