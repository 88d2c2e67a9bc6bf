"""The writes that move a study on. Workers may compute the same step; the first one writes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from promptsweep.search.selection.entries import Proposal
from promptsweep.storage.candidates import (
    StoredEntry,
    ensure_trials,
    insert_candidates,
    parameters_of,
    winner_reports,
)
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import DELIVER, FIT, REST, candidates, studies, tasks
from promptsweep.storage.optuna import study as optuna_study
from promptsweep.storage.optuna.dashboard import final_note, write_note
from promptsweep.storage.optuna.trials import Report, write_trials
from promptsweep.storage.snapshot import Snapshot
from promptsweep.storage.studies import Study


class Work(NamedTuple):
    kind: str
    inputs: str = ""
    number: int = 0
    start: int = 0
    stop: int = 0


class Position(NamedTuple):
    step: int
    searched: bool
    settled: bool
    busy: bool  # it has open tasks


def read_position(db: Database, study: Study) -> Position:
    busy = sql.exists().where(tasks.c.state == "open", tasks.c.study == study.id)
    query = sql.select(*studies.c["step", "searched", "settled"], busy).filter_by(id=study.id)
    return next((Position(*row) for row in db.rows(query)), Position(0, True, True, False))


def queued_work(db: Database, study: Study, kinds: Sequence[str]) -> set[Work]:
    query = sql.select(*tasks.c[Work._fields]).filter_by(study=study.id)
    return {Work(*row) for row in db.rows(query.where(tasks.c.kind.in_(kinds)))}


def discard_conclusion(connection: Connection, study: Study) -> None:
    """The search goes on, so what was fitted from it is out of date. Its observations stay."""
    connection.execute(
        studies.update().filter_by(id=study.id).values(outcome=None, classifier=None)
    )
    stale = tasks.c.kind.in_((FIT, REST, DELIVER))
    connection.execute(tasks.delete().where(tasks.c.study == study.id, stale))


class StepWriter:
    """Each method writes the step after ``seen``, unless another worker already has."""

    def __init__(self, db: Database, study: Study, entries: Sequence[StoredEntry], seen: int):
        self._db, self._study, self._entries, self._seen = db, study, entries, seen

    def propose(self, new: Sequence[Proposal]) -> None:
        def write(connection: Connection) -> None:
            target = ensure_trials(connection, self._study)
            ids = optuna_study.add_trials(connection, target, len(new))
            self._add(connection, dict(zip(ids, zip(ids.values(), new))))

        self._commit(write)

    def adopt(self, new: Mapping[int, tuple[int, Proposal]], refused: Sequence[Report]) -> None:
        """Take up trials that the user enqueued."""

        def write(connection: Connection) -> None:
            target = ensure_trials(connection, self._study)
            now = connection.scalar(sql.select(self._db.now))
            write_trials(connection, self._study.name, [r._replace(finished=now) for r in refused])
            if new:
                self._add(connection, new, widen=target)
                discard_conclusion(connection, self._study)

        self._commit(write)

    def queue(
        self, work: Sequence[Work], pruned: Mapping[int, int] | None = None, **values: bool
    ) -> None:
        """``pruned`` is every candidate that the race has dropped, if the race was replayed."""
        changed = [
            replace(entry, pruned_at=pruned.get(entry.number))
            for entry in self._entries
            if pruned is not None and entry.pruned_at != pruned.get(entry.number)
        ]

        def write(connection: Connection) -> None:
            if changed:
                mine = {"study": self._study.id, "number": sql.bindparam("which")}
                rows = [{"which": e.number, "pruned_at": e.pruned_at} for e in changed]
                connection.execute(candidates.update().filter_by(**mine), rows)
                reports = [entry.report for entry in changed]
                write_trials(connection, self._study.name, reports, replace=True)
            if work:
                rows = [each._asdict() | {"study": self._study.id} for each in work]
                connection.execute(tasks.insert(), rows)

        self._commit(write, **values)

    def settle(self) -> None:
        """Nothing is left to do: name the winner to Optuna and its dashboard."""
        note, attrs = final_note(Snapshot(self._db, self._study.name, self._entries))
        reports = winner_reports(self._entries)

        def write(connection: Connection) -> None:
            write_trials(connection, self._study.name, reports, replace=True)
            write_note(connection, self._study.name, note, attrs)

        self._commit(write, settled=True)

    def _add(
        self, connection: Connection, new: Mapping[int, tuple[int, Proposal]], widen: int = 0
    ) -> None:
        insert_candidates(connection, self._study, new)
        proposals = [*(e.proposal for e in self._entries), *(each for _, each in new.values())]
        parameters = parameters_of(self._study, proposals)
        if widen:
            optuna_study.widen_choices(connection, widen, parameters)
        described = [(trial_id, proposal.candidate) for trial_id, proposal in new.values()]
        optuna_study.describe_trials(connection, parameters, described)

    def _commit(self, write: Callable[[Connection], None], **values: bool) -> None:
        claim = studies.update().filter_by(id=self._study.id, step=self._seen)
        claim = claim.values({"step": self._seen + 1, "settled": False} | values)

        def commit(connection: Connection) -> None:
            if connection.execute(claim).rowcount:
                write(connection)

        self._db.transact(commit)
