"""Leases on tasks. One UPDATE takes a task, and one records its first result."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from promptsweep.search.errors import InputError
from promptsweep.search.plan import Candidate, Setup
from promptsweep.search.values import Array
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import candidates, studies, tasks
from promptsweep.storage.queue import presence
from promptsweep.storage.studies import pack, unpack

LEASE_VARIABLE = "PROMPTSWEEP_LEASE_SECONDS"
MAX_ERRORS = 3
MAX_LEASES = 12  # higher, because pre-emption ends a lease through no fault of the candidate's

_OPEN = tasks.c.state == "open"


class Task(NamedTuple):
    id: int
    study: int
    inputs: str
    number: int
    start: int
    stop: int
    leases: int
    content: str | None

    @property
    def candidate(self) -> Candidate:
        return Candidate.model_validate_json(self.content or "")


class Queue:
    """One worker's view of the tasks."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.worker = presence.new_worker_id()
        self.lease_seconds = _lease_seconds()
        self._mine = _OPEN & (tasks.c.owner == self.worker)

    def has_free(self, study: int) -> bool:
        return bool(self.db.rows(self._free(study).limit(1)))

    def lease(self, study: int, most: int) -> list[Task]:
        first = self._free(study).limit(1).with_for_update(skip_locked=True)
        chosen = first if most == 1 else self._batch(study, most)
        content = (
            sql.select(candidates.c.content)
            .where(candidates.c.study == study)
            .where(candidates.c.number == sql.literal_column(f"{tasks.name}.number"))
            .scalar_subquery()
        )
        # As an array, PostgreSQL runs the locking query once and looks its ids up by key.
        taken = tasks.c.id == sql.any_(sql.func.array(chosen.scalar_subquery()))
        # A lease need not reach the disk: if a crash undoes it, the first result still counts.
        taken &= sql.func.set_config("synchronous_commit", "off", True) == "off"
        update = (
            tasks.update()
            .where(tasks.c.id.in_(chosen) if self.db.is_sqlite else taken)
            .values(owner=self.worker, deadline=self._deadline, leases=tasks.c.leases + 1)
            .returning(*(tasks.c[name] for name in Task._fields[:-1]), content)
        )
        return sorted(Task(*row) for row in self.db.rows(update))

    def finish(
        self, task: Task, scores: Array, usage: Mapping[str, int], content_key: str | None
    ) -> None:
        result = {"scores": pack(scores), "usage": dict(usage), "content_key": content_key}
        self.db.change(self._finishing(task).values(result))

    def finish_setup(self, task: Task, setup: Setup, usage: Mapping[str, int]) -> None:
        def record(connection: Connection) -> None:
            if connection.execute(self._finishing(task).values(usage=dict(usage))).rowcount:
                study = studies.update().where(studies.c.id == task.study)
                connection.execute(study.values(setup=setup.model_dump_json()))

        self.db.transact(record)

    def fail(self, task: Task, reason: str, *, final: bool) -> None:
        over = sql.true() if final else tasks.c.errors + 1 >= MAX_ERRORS
        self.db.change(
            tasks.update()
            .where(self._mine, tasks.c.id == task.id)
            .values(errors=tasks.c.errors + 1, error=_storable(reason), owner=None)
            .values(deadline=0, state=sql.case((over, "failed"), else_="open"))
        )

    def note(self, study: int, reason: str) -> None:
        """Record why this worker cannot go on with the study. It counts against no candidate."""
        first = sql.select(sql.func.min(tasks.c.id)).where(_OPEN, tasks.c.study == study)
        update = tasks.update().where(_OPEN, tasks.c.id == first.scalar_subquery())
        self.db.change(update.values(error=_storable(reason)))

    def recall(self, content_key: str, classes: int) -> tuple[Array, dict[str, int]] | None:
        """The scores and usage of the same work in any study of this database."""
        query = sql.select(tasks.c.scores, tasks.c.usage).where(tasks.c.content_key == content_key)
        found = self.db.rows(query.limit(1))
        return (unpack(found[0].scores, classes), found[0].usage) if found else None

    def renew(self, held: Sequence[int]) -> None:
        """Show that this worker is alive, and extend its leases on the tasks ``held``."""

        def renew(connection: Connection) -> None:
            presence.register(connection, self.worker, self._deadline)
            leases = tasks.update().where(self._mine, tasks.c.id.in_(held))
            connection.execute(leases.values(deadline=self._deadline))

        self.db.transact(renew)

    def leave(self) -> None:
        """Hand back unfinished work. It does not count against the candidates."""
        with self.db.engine.begin() as connection:  # one try: an outage must not delay an exit
            presence.forget(connection, self.worker, blameless=True)

    def _free(self, study: int) -> sql.Select[int]:
        # Its own leases count as free: the reply to an earlier call may have been lost.
        free = (tasks.c.deadline < self.db.now) | (tasks.c.owner == self.worker)
        query = sql.select(tasks.c.id).where(_OPEN, tasks.c.study == study, free)
        return query.order_by(tasks.c.id)

    def _batch(self, study: int, size: int) -> sql.Select[int]:
        """The first free task and its neighbours.

        In 16 bits, scores depend on what shares a batch, so the batches are fixed by candidate
        number. Their rows are waited for, not skipped, so that two workers cannot split one.
        """
        free = self._free(study)
        found = self.db.rows(
            free.add_columns(*tasks.c["inputs", "start", "number", "leases"]).limit(1)
        )
        # A task that may have killed a worker goes alone, so that no other shares its blame.
        if not found or found[0].leases > 1:
            return free.limit(1).with_for_update(skip_locked=True)
        lowest = found[0].number - found[0].number % size
        alike = free.filter_by(inputs=found[0].inputs, start=found[0].start)
        return alike.where(tasks.c.number.between(lowest, lowest + size - 1)).with_for_update()

    @property
    def _deadline(self) -> sql.ColumnElement[float]:
        return self.db.now + self.lease_seconds

    def _finishing(self, task: Task) -> sql.Update:
        # Any worker's result is the same, so a late one counts if it is the first.
        update = tasks.update().where(tasks.c.id == task.id, _OPEN)
        return update.values(state="done", owner=self.worker, error=None, finished=self.db.now)


def _lease_seconds() -> float:
    text = os.environ.get(LEASE_VARIABLE, "60")
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise InputError(f"{LEASE_VARIABLE} is {text!r}. Give a number of seconds above 0.")
    return float(text)


def _storable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()
