import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sql

import promptsweep as ps
from promptsweep.launch.worker.loop import Worker
from promptsweep.search.errors import InputError
from promptsweep.storage.candidates import read_entries
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import tasks, workers
from promptsweep.storage.queue import presence
from promptsweep.storage.queue.leases import LEASE_VARIABLE, Queue
from promptsweep.storage.queue.recording import Recorder
from tests.standin import StandIn
from tests.storage.outcomes import execute, task_rows, until


def test_no_task_is_leased_twice(scoring, url):
    _, study = scoring
    with ThreadPoolExecutor(12) as pool:
        leases = list(pool.map(lambda _: Queue(Database(url)).lease(study, 1), range(12)))
    assert sorted(task.number for lease in leases for task in lease) == list(range(8))


def test_batches_are_the_same_on_any_number_of_workers(scoring, url):
    _, study = scoring

    def take(_):
        queue = Queue(Database(url))
        while not (batch := queue.lease(study, 3)) and queue.has_free(study.id):
            pass
        return [task.number for task in batch]

    with ThreadPoolExecutor(6) as pool:
        assert sorted(filter(None, pool.map(take, range(6)))) == [[0, 1, 2], [3, 4, 5], [6, 7]]


def test_a_late_worker_changes_nothing_and_carries_on(scoring, url):
    db, study = scoring
    late, other = Queue(db), Queue(db)
    (task,) = late.lease(study, 1)
    db.change(tasks.update().values(deadline=1))
    execute(other, study, other.lease(study, 1))
    (first,) = read_entries(db, study)[0].rounds
    Recorder(late, study).finish_round(task, {}, first.model_copy(update={"value": 9}), last=True)
    Recorder(late, study).fail(task, "too late", final=True)
    assert read_entries(db, study)[0].rounds == (first,)
    assert ps.load(url).study.trials[0].value == first.value
    assert late.lease(study, 1)[0].number == 1


def test_a_slow_task_has_its_lease_renewed(scoring, monkeypatch):
    db, study = scoring
    monkeypatch.setenv(LEASE_VARIABLE, "0.4")
    renewed = []

    class Slow(StandIn):
        def score(self, requests):
            if not renewed:
                first = task_rows(db, kind="search")[0].deadline
                renewed.append(until(lambda: task_rows(db, kind="search")[0].deadline > first, 20))
            return super().score(requests)

    Worker(db, Slow).run([study.name])
    assert renewed == [True]


@pytest.mark.parametrize("where", ["here", "another host", "another container", "alive"])
def test_only_workers_known_to_be_dead_are_reaped(scoring, where, monkeypatch):
    db, study = scoring
    with subprocess.Popen(["true"]) as ended:
        pass
    queue = Queue(db)
    queue.renew([task.id for task in queue.lease(study, 1)])
    db.change(workers.update().values(pid=os.getpid() if where == "alive" else ended.pid))
    if where == "another host":
        db.change(workers.update().values(host="elsewhere"))
    if where == "another container":
        monkeypatch.setattr(presence, "_namespace", lambda: "other-")
    presence.reap(db)
    assert Queue(db).lease(study, 1)[0].number == (0 if where == "here" else 1)


def test_an_interrupt_inside_a_statement_still_hands_work_back(scoring):
    db, study = scoring

    @sql.event.listens_for(db.engine, "after_cursor_execute")
    def interrupt(_connection, _cursor, statement, *_):
        if statement.startswith("UPDATE promptsweep_tasks") and "RETURNING" in statement:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Worker(db).run([study.name])
    assert {task.owner for task in task_rows(db, state="open")} == {None}
    assert presence.live_workers(db) == {}


def test_an_interrupt_inside_a_destructor_still_stops_the_worker(scoring):
    db, study = scoring

    class Garbage:
        def __del__(self):
            raise KeyboardInterrupt

    class Littering(StandIn):
        def score(self, requests):
            Garbage()
            return super().score(requests)

    with pytest.raises(KeyboardInterrupt):
        Worker(db, Littering).run([study.name])
    assert len(task_rows(db, state="open")) == 7


@pytest.mark.parametrize("text", ["soon", "0", "-1"])
def test_a_bad_lease_length_is_named(storage, monkeypatch, text):
    monkeypatch.setenv(LEASE_VARIABLE, text)
    with pytest.raises(InputError, match=LEASE_VARIABLE):
        Queue(Database(storage, create=True))
