"""Asks for each branch of the labels' tree by token id."""

from collections.abc import Sequence

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.base import Message, Request, check_window
from promptsweep.search.models.branches import Branch, branches, label_scores
from promptsweep.search.models.endpoint.by_id.engine import Engine, Read
from promptsweep.search.models.endpoint.by_id.tokenizer import Tokenizer
from promptsweep.search.models.endpoint.failures import UNSUPPORTED
from promptsweep.search.models.endpoint.loop import map_bounded
from promptsweep.search.models.endpoint.scorer import Row
from promptsweep.search.values import digest

_MOST_TRIAL_TOKENS = 3  # a space or the end of the cue, a letter, and the end marker


class IdScorer:
    method = "token ids"
    batch = 16

    def __init__(self, engine: Engine, window: int) -> None:
        self._engine, self._window = engine, window
        self._client = engine.api.client
        self._tokenizer = Tokenizer(engine)

    async def works(self, chat: bool) -> bool:
        """A start-up test. Older servers ignore the ids, or cannot tokenize a conversation."""
        opening = (Message("system", "Be brief."),) if chat else ""
        request = Request(opening, [], ("A", "A A"), "\n")  # needs the end marker too
        try:
            question = await self._tokenizer.question(request, "Count\n")
            if len(question.labels[0]) > _MOST_TRIAL_TOKENS:
                return False  # it closed the answer, and opened another
            choices = tuple({token for label in question.labels for token in label})
            await self._engine.read([Read(question.context, f"trial {chat}", Branch((), choices))])
        except (*UNSUPPORTED, CandidateError):
            return False
        return True

    async def lengths(self, request: Request) -> list[int]:
        async def length(query: str) -> int:
            return (await self._tokenizer.question(request, query)).length

        return await map_bounded(length, request.queries, self._client.endpoint.concurrency)

    async def label_tokens(self, request: Request) -> list[list[str]]:
        labels = (await self._tokenizer.question(request, request.queries[0])).labels
        return [[await self._engine.decode(token) for token in label] for label in labels]

    def check(self, request: Request) -> None:
        pass

    async def rows(self, request: Request, queries: Sequence[str]) -> list[Row]:
        questions = [await self._tokenizer.question(request, query) for query in queries]
        reads = []
        for question in questions:
            check_window(question.length, self._window)
            if not question.context:
                raise CandidateError("The prompt is empty. Add examples or text to the template.")
            name = digest(question.context)
            reads += [Read(question.context, name, branch) for branch in branches(question.labels)]
        found = iter(await self._engine.read(reads))
        self._client.usage["labels"] += len(queries) * len(request.labels)
        return [Row(label_scores(q.labels, found), [False] * len(q.labels)) for q in questions]
