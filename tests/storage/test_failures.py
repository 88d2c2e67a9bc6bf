"""Candidates that fail, and their retries."""

import pytest
from optuna.trial import TrialState

import promptsweep as ps
from promptsweep import api
from promptsweep.launch.submit import retry_failed
from promptsweep.launch.worker.loop import Worker
from promptsweep.search.errors import ModelError
from promptsweep.storage.queue import retrying
from promptsweep.storage.queue.leases import MAX_LEASES, Queue
from promptsweep.storage.queue.presence import forget
from promptsweep.storage.queue.recording import MAX_ERRORS
from tests.conftest import standin_spec
from tests.standin import StandIn
from tests.storage.outcomes import FIRST, outcome, outcome_alone, raced, task_rows, watched


@pytest.mark.parametrize(("fault", "attempts"), [("raise", MAX_ERRORS), ("refuse", 1)])
def test_failures_keep_their_reason_and_a_retry_leaves_no_trace(url, tmp_path, fault, attempts):
    (tmp_path / fault).write_text(FIRST)
    db, names = api.submit(standin_spec(**raced(model=watched(tmp_path, batch=4))), url)
    Worker(db).run(names)
    failed = [
        (params, attrs) for state, _, params, attrs in outcome(url)[1] if state == TrialState.FAIL
    ]
    assert failed
    assert all(f"told to {fault}" in attrs["error"] for _, attrs in failed)
    assert all(params["ordering"].startswith("0") for params, _ in failed)
    assert [task.errors for task in task_rows(db, state="failed")] == [attempts] * len(failed)

    ps.load(url).study.set_user_attr("mine", "kept")
    (tmp_path / fault).unlink()
    assert retry_failed(db, names) == len(failed)
    Worker(db).run(names)
    assert outcome(url) == outcome_alone(**raced())
    assert ps.load(url).study.user_attrs["mine"] == "kept"


def test_an_interrupted_retry_loses_no_trial(url, tmp_path, monkeypatch):
    (tmp_path / "refuse").write_text(FIRST)
    db, names = api.submit(standin_spec(model=watched(tmp_path)), url)
    Worker(db).run(names)
    before = outcome(url)

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(retrying, "write_trials", interrupt)
    with pytest.raises(KeyboardInterrupt):
        retry_failed(db, names)
    assert outcome(url) == before


def test_an_unreachable_model_stops_the_worker_and_blames_no_candidate(url, tmp_path):
    (tmp_path / "unreachable").write_text(FIRST)
    spec = standin_spec(model=watched(tmp_path))
    with pytest.raises(ModelError, match="told to unreachable"):
        ps.sweep(spec, url)
    assert {(t.errors, t.leases, t.owner) for t in task_rows(url, state="open")} == {(0, 0, None)}
    (tmp_path / "unreachable").unlink()
    ps.sweep(spec, url)
    assert outcome(url) == outcome_alone()


def test_a_broken_gpu_does_not_fail_the_whole_study(storage):
    class Broken(StandIn):
        def score(self, requests):
            raise RuntimeError("CUDA error: uncorrectable ECC error encountered")

    with pytest.raises(ModelError, match="GPU stopped"):
        ps.sweep(standin_spec(), storage, model=Broken())
    assert not task_rows(storage, state="failed")


def test_a_candidate_that_kills_its_workers_fails_alone(scoring):
    db, study = scoring
    for _ in range(MAX_LEASES):
        doomed = Queue(db)
        doomed.lease(study, 4)
        db.transact(lambda connection, dead=doomed.worker: forget(connection, dead))
    Worker(db).run([study.name])
    (failed,) = task_rows(db, state="failed")
    assert failed.number == 0
    assert "workers died" in failed.error
