"""How far the studies have come, for the progress bar and for `status`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql

from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import (
    DELIVER,
    EVALUATE,
    FIT,
    SEARCH,
    SETUP,
    candidates,
    evaluations,
    studies,
    tasks,
)
from promptsweep.storage.queue.presence import live_workers

_SIZE = tasks.c.stop - tasks.c.start
_STAGES = {SETUP: "probing", SEARCH: "scoring", FIT: "fitting"}


@dataclass
class Progress:
    """Counts are of tasks. A task is one candidate's round, or its evaluation."""

    name: str
    stage: str = "finished"
    done: int = 0
    running: int = 0
    waiting: int = 0
    failed: int = 0
    workers: int = 0  # those that hold one of its tasks
    rows_done: int = 0
    rows_left: int = 0
    rate: float = 0.0  # rows scored per second, by the workers now alive

    @property
    def seconds_left(self) -> float | None:
        """For the work known so far, which leaves out a race's or a sampler's later rounds."""
        return self.rows_left / self.rate if self.rate and self.running else None


def read_progress(db: Database, names: Sequence[str]) -> list[Progress]:
    worker = sql.case((tasks.c.owner.in_(list(live_workers(db))), tasks.c.owner)).label("worker")
    keys = (studies.c.name, tasks.c.kind, tasks.c.inputs, tasks.c.state, worker)
    groups: dict[str, list[Any]] = {name: [] for name in names}
    for row in db.rows(
        sql.select(
            *keys,
            sql.func.count().label("tasks"),
            sql.func.sum(_SIZE).label("size"),
            (db.now - sql.func.min(tasks.c.finished)).label("span"),
        )
        .join_from(studies, tasks, tasks.c.study == studies.c.id)
        .where(studies.c.name.in_(names))
        .group_by(*keys)
    ):
        groups[row.name].append(row)
    outlooks = {row.name: row for row in db.rows(_outlook().where(studies.c.name.in_(names)))}
    return [_summed(outlooks[name], groups[name]) for name in names if name in outlooks]


def read_errors(db: Database, names: Sequence[str]) -> list[tuple[str, str, int]]:
    """Each study's reasons for failed or interrupted tasks, with the number of tasks."""
    keys = (studies.c.name, tasks.c.error)
    query = (
        sql.select(*keys, sql.func.count())
        .join_from(studies, tasks, tasks.c.study == studies.c.id)
        .where(studies.c.name.in_(names), tasks.c.error.is_not(None))
    )
    return [tuple(row) for row in db.rows(query.group_by(*keys).order_by(*keys))]


def _outlook() -> sql.Select[Any]:
    """What the tasks do not show: an evaluation that is not queued yet."""
    mine = sql.select(sql.func.count()).where(candidates.c.study == studies.c.id)
    chosen = (evaluations.c.study == studies.c.id) & (evaluations.c.digest == studies.c.evaluation)
    return sql.select(
        studies.c.name,
        studies.c.settled,
        evaluations.c.inputs,
        sql.func.json_array_length(evaluations.c.labels).label("evaluation_rows"),
        mine.scalar_subquery().label("candidates"),
    ).outerjoin_from(studies, evaluations, chosen)


def _summed(outlook: Any, groups: list[Any]) -> Progress:
    progress = Progress(outlook.name)
    if not outlook.settled:
        progress.stage = "scoring"
    active = [group for group in groups if group.state == "open"]
    for group in groups:
        if group.state == "open":
            progress.stage = _STAGES.get(group.kind, "evaluating")
            progress.running += group.tasks if group.worker else 0
            progress.waiting += 0 if group.worker else group.tasks
            progress.rows_left += group.size
        elif group.state == "failed":
            progress.failed += group.tasks
            progress.stage = "failed" if group.kind in (SETUP, FIT) else progress.stage
        elif group.kind not in (SETUP, FIT, DELIVER):
            progress.done += group.tasks
            progress.rows_done += group.size
            if group.worker and group.span and any(group.kind == a.kind for a in active):
                # The span starts when the worker's first task ended, so that task is left out.
                progress.rate += group.size * (1 - 1 / group.tasks) / group.span
    progress.workers = len({group.worker for group in active} - {None})
    if outlook.inputs and not outlook.settled:
        queued = sum(
            group.size
            for group in groups
            if (group.kind, group.inputs) == (EVALUATE, outlook.inputs)
        )
        progress.rows_left += outlook.candidates * outlook.evaluation_rows - queued
    return progress
