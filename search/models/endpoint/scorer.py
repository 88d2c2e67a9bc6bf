"""What a way of scoring at a server offers, and how a call's rows are shared out."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from promptsweep.search.models.base import Answer, Request
from promptsweep.search.models.endpoint.loop import map_bounded


class Row(NamedTuple):
    log_p: list[float]  # for each label
    bounded: list[bool]


class Scorer(Protocol):
    method: str  # as it is recorded in a study
    batch: int  # how many queries are worth passing to one `rows` call

    async def lengths(self, request: Request) -> list[int]: ...

    async def label_tokens(self, request: Request) -> list[list[str]]: ...

    def check(self, request: Request) -> None:
        """Refuses what can be seen not to work before anything is paid for."""

    async def rows(self, request: Request, queries: Sequence[str]) -> list[Row]: ...


async def answer_all(work: Sequence[tuple[Scorer, Request]], concurrency: int) -> list[Answer]:
    """Keeps ``concurrency`` requests in flight, however the queries are spread over requests."""
    for scorer, request in work:
        scorer.check(request)
    # A job is a request's index and some of its queries. Each request's first query goes ahead,
    # so that the rest find the opening in the server's cache.
    firsts = [(index, r.queries[:1]) for index, (_, r) in enumerate(work) if r.queries]
    rest = [
        (index, request.queries[start : start + scorer.batch])
        for index, (scorer, request) in enumerate(work)
        for start in range(1, len(request.queries), scorer.batch)
    ]

    async def score(job: tuple[int, Sequence[str]]) -> list[Row]:
        scorer, request = work[job[0]]
        return await scorer.rows(request, job[1])

    found: list[list[Row]] = [[] for _ in work]
    for jobs in (firsts, rest):
        for (index, _), rows in zip(jobs, await map_bounded(score, jobs, concurrency)):
            found[index] += rows
    return [_answer(rows, len(request.labels)) for rows, (_, request) in zip(found, work)]


def _answer(rows: list[Row], labels: int) -> Answer:
    log_p = np.array([row.log_p for row in rows], dtype=np.float64)
    bounded = np.array([row.bounded for row in rows], dtype=np.bool_)
    return Answer(log_p.reshape(len(rows), labels), bounded.reshape(len(rows), labels))
