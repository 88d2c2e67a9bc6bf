"""What a study came to, in a form that two runs can be compared by."""

import functools
import json
import tempfile
import time
from pathlib import Path

import sqlalchemy as sql

import promptsweep as ps
from promptsweep.launch.models import ModelCache
from promptsweep.launch.worker.executor import Executor
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import tasks
from tests.conftest import standin_spec
from tests.standin import labelled

FIRST = "Review: a 0\n"  # starts the prompts that show example 0 first


def outcome(url, name="toy"):
    """The probes, each Optuna trial and the ranking. Asserts that each candidate is one trial."""
    results = ps.load(url, study=name)
    trials = results.study.trials
    assert [t.number for t in trials] == sorted(r.trial for r in results.snapshot.records)
    return (
        results.probes,
        [
            (
                t.state,
                (t.value, t.intermediate_values, t.constraints),
                t.params,
                t.user_attrs | {"worker": ""},
            )
            for t in trials
        ],
        results.to_dataframe().to_csv(),
    )


def outcome_alone(**keys):
    """Of one undisturbed worker."""
    return _outcome_alone(json.dumps(keys))


@functools.cache
def _outcome_alone(keys):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "alone.db")
        ps.sweep(standin_spec(**json.loads(keys)), path)
        return outcome(path)


def raced(**keys):
    """Spec keys for several rounds, pruned trials and an evaluation."""
    return {"orderings": 12, "probes": 128, "racing": True, "eval": labelled(20, start=50)} | keys


def watched(folder, **options):
    """The name of a stand-in that logs to ``folder`` and obeys the fault files there."""
    return ",".join(["standin", *(f"{k}={v}" for k, v in (options | {"folder": folder}).items())])


def logged(folder, name):
    """The stand-in's loads or scores, each as its process id, local rank and threads."""
    path = Path(folder, name)
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def execute(queue, study, leased):
    """Do the tasks as the queue's worker would."""
    Executor(queue, study, ModelCache()).execute(leased)


def task_rows(url, **where):
    db = url if isinstance(url, Database) else Database(url)
    return db.rows(sql.select(tasks).filter_by(**where).order_by(tasks.c.id))


def until(condition, seconds=120):
    """The limit only keeps a broken run from hanging."""
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end, "gave up waiting"
        time.sleep(0.05)
    return found
