"""Copies finished candidates into the Optuna study: each exactly once, and in trial order."""

import time
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from promptsweep.search.space.axes import Space
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import candidates, studies, workers
from promptsweep.storage.optuna.dashboard import announce, announce_leader
from promptsweep.storage.optuna.mirror import Mirror
from promptsweep.storage.optuna.trials import TrialWriter, state_of
from promptsweep.storage.queue.steps import has_open_tasks
from promptsweep.storage.studies import Study, read_entries

TURN_SECONDS = 10
NOTE_SECONDS = 5  # between updates of the best prompt so far
BATCH = 32


class _OvertakenError(Exception):
    """Another worker wrote the trial, or the study has moved on since it was read."""


class Publisher(Mirror):
    def __init__(self, db: Database, worker: str = "") -> None:
        super().__init__(db)
        self.worker = worker
        self._writer: tuple[int, TrialWriter] | None = None
        self._next_note = 0.0

    def publish(self, study: Study) -> bool:
        """Write the next few trials if they are ready and no other worker is at it."""
        # Extending a turn is a write, so it waits until half of the turn has passed.
        lasting = studies.c.publisher_deadline > self.db.now + TURN_SECONDS / 2
        mine = (lasting & (studies.c.publisher == self.worker)).label("mine")
        query = sql.select(*candidates.c["number", "trial", "stop"], studies.c.step, mine)
        waiting = self.db.rows(
            query.join_from(candidates, studies, candidates.c.study == studies.c.id)
            .where(_waiting(study), self._free_turn(study))
            .order_by(candidates.c.trial)
            .limit(BATCH)
        )
        if not waiting or study.setup is None or not (waiting[0].mine or self._take_turn(study)):
            return False
        if self._writer is None or self._writer[0] != study.id:
            total = len(study.setup.inputs(study.plan))
            self._writer = study.id, TrialWriter(Space(study.plan, study.setup), total)
        writer, written = self._writer[1], 0
        entries = read_entries(self.db, study, numbers=[row.number for row in waiting])
        target = self.open(study)
        for row in waiting:
            if state_of(entries[row.number], row.stop, writer.total) == "running":
                break
            trial = writer.trial(row.number, entries[row.number], row.stop)
            if not self._write(study, target, row, trial):
                break
            written += 1
        if written and time.monotonic() > self._next_note and announce_leader(self, study):
            self._next_note = time.monotonic() + NOTE_SECONDS
        return written > 0

    def conclude(self, study: Study) -> bool:
        """For a study with no work left: announce its winner, and say whether all is written."""
        due = (studies.c.announced < studies.c.step) & ~has_open_tasks(study.id)
        query = sql.select(studies.c.step, due, sql.exists().where(_waiting(study)))
        for step, unannounced, unpublished in self.db.rows(query.where(studies.c.id == study.id)):
            if unpublished:
                return False
            if unannounced and study.setup:
                if not self._take_turn(study):
                    return False
                announce(self, study)
                self.db.change(studies.update().filter_by(id=study.id).values(announced=step))
        return True

    def _write(self, study: Study, target: int, row: Any, trial: Any) -> bool:
        # The candidate is marked inside Optuna's own transaction, so no kill, frozen worker or
        # database crash can leave a trial without its mark, or a mark without its trial.
        def mark(connection: Connection) -> None:
            if not self.db.is_sqlite:  # a trial that a crash undoes is written again
                connection.execute(sql.text("SET LOCAL synchronous_commit = off"))
            mine = {"study": study.id, "number": row.number, "trial": row.trial}
            current = sql.exists().where(studies.c.id == study.id, studies.c.step == row.step)
            update = candidates.update().filter_by(published=False, **mine).where(current)
            if not connection.execute(update.values(published=True)).rowcount:
                raise _OvertakenError

        try:
            with self.joined_by(mark):
                self.db.patiently(lambda: self.storage.create_new_trial(target, trial))
        except (_OvertakenError, KeyError):  # KeyError: the Optuna study has just been deleted
            return False
        return True

    def _take_turn(self, study: Study) -> bool:
        """Only saves effort: it keeps workers from preparing the same trials."""
        turn = {"publisher": self.worker, "publisher_deadline": self.db.now + TURN_SECONDS}
        return bool(self.db.change(studies.update().where(self._free_turn(study)).values(turn)))

    def _free_turn(self, study: Study) -> sql.ColumnElement[bool]:
        free = (studies.c.publisher == self.worker) | (studies.c.publisher_deadline < self.db.now)
        gone = ~sql.exists().where(workers.c.id == studies.c.publisher)
        return (studies.c.id == study.id) & (free | gone)


def _waiting(study: Study) -> sql.ColumnElement[bool]:
    unmarked = candidates.c.published == sql.false()
    return (candidates.c.study == study.id) & unmarked & candidates.c.trial.is_not(None)
