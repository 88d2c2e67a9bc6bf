"""Records what became of a task. Its first result counts, and its trial changes with it."""

from collections.abc import Callable, Mapping
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from promptsweep.search.classifier import Classifier
from promptsweep.search.plan import Setup
from promptsweep.search.selection.outcome import Outcome
from promptsweep.search.selection.selector import Assessment
from promptsweep.search.values import Value
from promptsweep.storage.database.schema import SEARCH, studies, tasks
from promptsweep.storage.observations import HeldStore
from promptsweep.storage.optuna.dashboard import leader_note, write_note
from promptsweep.storage.optuna.trials import write_trials
from promptsweep.storage.queue.leases import Queue, Task, storable
from promptsweep.storage.studies import Study

MAX_ERRORS = 3

type Usage = Mapping[str, int]


class Recorder:
    def __init__(self, queue: Queue, study: Study) -> None:
        self._queue, self._db, self._study = queue, queue.db, study
        self.store = HeldStore(queue.db)  # what is added to it is written with the next result
        self._leading = -float("inf")  # the best value that this worker knows of
        # Any worker's result is the same, so a late one counts if it is the first.
        self._finishing = (
            tasks.update()
            .filter_by(id=sql.bindparam("task"), state="open")
            .values(state="done", owner=queue.worker, worker=queue.name, error=None)
            .values(finished=self._db.now)
            .returning(tasks.c.finished)
        )

    def finish(self, task: Task, usage: Usage, result: Value | None = None) -> None:
        self._finish(task, usage, result, lambda *_: None)

    def finish_setup(self, task: Task, usage: Usage, setup: Setup) -> None:
        self._finish(task, usage, None, self._storing(setup=setup))

    def finish_fit(self, task: Task, usage: Usage, outcome: Outcome, fitted: Classifier) -> None:
        self._finish(task, usage, None, self._storing(outcome=outcome, classifier=fitted))

    def finish_round(self, task: Task, usage: Usage, found: Assessment, *, last: bool) -> None:
        def report(connection: Connection, now: float) -> None:
            ended = task.report("complete" if last else "running", self._queue.name)
            write_trials(
                connection, self._study.name, [ended._replace(rounds=[found], finished=now)]
            )

        self._finish(task, usage, found, report)
        if last and found.merit > (0, self._leading):
            self._leading = found.value
            self._db.transact(lambda c: self._announce(c, task, found.value), durable=False)

    def fail(self, task: Task, reason: str, *, final: bool) -> None:
        over = sql.true() if final else tasks.c.errors + 1 >= MAX_ERRORS
        update = (
            tasks.update()
            .filter_by(id=task.id, state="open", owner=self._queue.worker)
            .values(errors=tasks.c.errors + 1, error=storable(reason), owner=None, deadline=0)
            .values(state=sql.case((over, "failed"), else_="open"))
            .values(finished=sql.case((over, self._db.now)))
            .returning(tasks.c.finished)
        )

        def record(connection: Connection) -> None:
            if (now := connection.scalar(update)) and task.kind == SEARCH:
                report = task.report("failed", self._queue.name)._replace(
                    error=storable(reason), finished=now
                )
                write_trials(connection, self._study.name, [report])

        self._db.transact(record)

    def _finish(
        self,
        task: Task,
        usage: Usage,
        result: Value | None,
        alongside: Callable[[Connection, float], None],
    ) -> None:
        text = None if result is None else result.model_dump_json()
        values = {"task": task.id, "usage": dict(usage), "result": text}

        def record(connection: Connection) -> None:
            self.store.write(connection)
            if now := connection.scalar(self._finishing, values):
                alongside(connection, now)

        self._db.transact(record)
        self.store.held.clear()

    def _storing(self, **values: Value) -> Callable[[Connection, float], Any]:
        texts = {column: value.model_dump_json() for column, value in values.items()}
        update = studies.update().filter_by(id=self._study.id).values(texts)
        return lambda connection, _: connection.execute(update)

    def _announce(self, connection: Connection, task: Task, value: float) -> None:
        behind = studies.c.leading_value.is_(None) | (studies.c.leading_value < value)
        update = studies.update().filter_by(id=self._study.id, searched=False).where(behind)
        if connection.execute(update.values(leading_value=value)).rowcount:
            note = leader_note(task.number, self._study.plan.prompt(task.candidate))
            write_note(connection, self._study.name, note, {})
