"""Leases on tasks. One UPDATE takes a task, by the database's clock."""

import os
import socket
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from promptsweep.search.errors import InputError
from promptsweep.search.plan import Candidate
from promptsweep.search.selection.entries import Proposal
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import SEARCH, candidates, tasks
from promptsweep.storage.optuna.trials import Report, start_trial
from promptsweep.storage.queue import presence
from promptsweep.storage.studies import Study

LEASE_VARIABLE = "PROMPTSWEEP_LEASE_SECONDS"
MAX_LEASES = 12  # so many, because pre-emption ends a lease through no fault of the candidate's

_OPEN = tasks.c.state == "open"


class Task(NamedTuple):
    id: int
    kind: str
    inputs: str
    number: int
    start: int
    stop: int
    leases: int
    started: float
    proposal: str | None
    trial_id: int | None

    @property
    def candidate(self) -> Candidate:
        return Proposal.model_validate_json(self.proposal or "").candidate

    def report(self, state: str, worker: str) -> Report:
        return Report(self.trial_id or 0, self.number, state, worker=worker, started=self.started)


class Queue:
    """One worker's view of the tasks."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.worker = presence.new_worker_id()
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self._taking_one: dict[int, sql.Executable] = {}
        self.lease_seconds = _lease_seconds()
        self._mine = _OPEN & (tasks.c.owner == self.worker)

    def has_free(self, study: int) -> bool:
        return bool(self.db.rows(self._free(study).limit(1)))

    def lease(self, study: Study, most: int) -> list[Task]:
        """A candidate's trial starts running with its first task."""
        statement: Any
        if most > 1:
            statement = self._taking(self._batch(study.id, most))
        elif (statement := self._taking_one.get(study.id)) is None:  # it is slow to build
            first = self._free(study.id).limit(1).with_for_update(skip_locked=True)
            statement = self._taking_one[study.id] = self._taking(first)

        def take(connection: Connection) -> list[Task]:
            taken = sorted(Task(*row) for row in connection.execute(statement))
            for task in taken:
                if task.kind == SEARCH and task.start == 0:
                    start_trial(connection, study.name, task.report("running", self.name))
            return taken

        # A lease need not reach the disk: if a crash undoes it, the first result still counts.
        return self.db.transact(take, durable=False)

    def note(self, study: int, reason: str) -> None:
        """Record why this worker cannot go on with the study. It counts against no candidate."""
        first = sql.select(sql.func.min(tasks.c.id)).where(_OPEN, tasks.c.study == study)
        update = tasks.update().where(_OPEN, tasks.c.id == first.scalar_subquery())
        self.db.change(update.values(error=storable(reason)))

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

    def _taking(self, chosen: sql.Select[int]) -> sql.Executable:
        study, number = (
            sql.literal_column(f"{tasks.name}.{key}", sql.Integer) for key in ("study", "number")
        )
        own = (candidates.c.study == study) & (candidates.c.number == number)
        about = [
            sql.select(c).where(own).scalar_subquery() for c in candidates.c["proposal", "trial_id"]
        ]
        # As an array, PostgreSQL runs the locking query once and looks its ids up by key.
        taken = tasks.c.id == sql.any_(sql.func.array(chosen.scalar_subquery()))
        return (
            tasks.update()
            .where(tasks.c.id.in_(chosen) if self.db.is_sqlite else taken)
            .values(owner=self.worker, deadline=self._deadline, leases=tasks.c.leases + 1)
            .values(worker=self.name, started=self.db.now)
            .returning(*tasks.c[Task._fields[:-2]], *about)
        )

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
            free.add_columns(*tasks.c["kind", "inputs", "stop", "number", "leases"]).limit(1)
        )
        # A task that may have killed a worker goes alone, so that no other shares its blame.
        if not found or found[0].leases > 1:
            return free.limit(1).with_for_update(skip_locked=True)
        lowest = found[0].number - found[0].number % size
        alike = free.filter_by(kind=found[0].kind, inputs=found[0].inputs, stop=found[0].stop)
        return alike.where(tasks.c.number.between(lowest, lowest + size - 1)).with_for_update()

    @property
    def _deadline(self) -> sql.ColumnElement[float]:
        return self.db.now + self.lease_seconds


def _lease_seconds() -> float:
    text = os.environ.get(LEASE_VARIABLE, "60")
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise InputError(f"{LEASE_VARIABLE} is {text!r}. Give a number of seconds above 0.")
    return float(text)


def storable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()
