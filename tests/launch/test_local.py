"""`run --workers N`, and the ways in which it can be stopped."""

import os
import signal
import sys

import psutil
import pytest

import promptsweep as ps
from promptsweep.launch.cluster.placement import share_of_cores
from promptsweep.search.errors import InputError, ModelError
from promptsweep.storage.database.connection import Database
from promptsweep.storage.queue.presence import live_workers
from tests.conftest import standin_spec, write_spec
from tests.launch.processes import CLI, ended, is_gone
from tests.postgres import PASSWORD
from tests.standin import StandIn
from tests.storage.outcomes import FIRST, logged, outcome, outcome_alone, task_rows, until, watched


@pytest.fixture
def stuck(start, tmp_path):
    """Starts `run`, and returns once each of its workers is held up in a task."""

    def stuck(url, workers):
        (tmp_path / "hang").touch()
        spec = write_spec(tmp_path, model=watched(tmp_path))
        process = start(*CLI, "run", spec, "--workers", workers, PROMPTSWEEP_STORAGE=url)
        until(lambda: len(logged(tmp_path, "scores")) == workers)
        return process, [int(pid) for pid, *_ in logged(tmp_path, "scores")]

    return stuck


def leases(url):
    return {(task.owner, task.leases) for task in task_rows(url, kind="search")}


def test_workers_share_the_machine_and_outlive_one_of_their_own(
    stuck, postgres, tmp_path, monkeypatch
):
    monkeypatch.delenv("OMP_NUM_THREADS")
    url = postgres.new_database()
    process, pids = stuck(url, 2)
    threads = str(share_of_cores(2))
    assert sorted(line[1:] for line in logged(tmp_path, "loads")) == [
        ["0", threads],
        ["1", threads],
    ]
    assert not any(PASSWORD in " ".join(psutil.Process(pid).cmdline()) for pid in pids)
    os.kill(pids[0], signal.SIGKILL)
    (tmp_path / "hang").unlink()
    assert "A worker died" in ended(process)
    assert outcome(url) == outcome_alone()


@pytest.mark.parametrize(
    ("workers", "send", "number", "status"),
    [
        (1, os.kill, signal.SIGTERM, 143),
        (2, os.kill, signal.SIGTERM, 143),
        (2, os.killpg, signal.SIGINT, 130),
        (2, os.kill, signal.SIGKILL, -9),
    ],
    ids=["SIGTERM alone", "SIGTERM", "Ctrl-C", "parent killed"],
)
def test_stopping_hands_work_back(stuck, storage, workers, send, number, status):
    process, pids = stuck(storage, workers)
    send(process.pid, number)
    assert "Traceback" not in ended(process, status)
    until(lambda: all(map(is_gone, pids)))
    assert leases(storage) == {(None, 0)}
    assert live_workers(Database(storage)) == {}


def test_after_a_kill_the_next_run_does_not_wait_for_the_lease(stuck, url, tmp_path, monkeypatch):
    monkeypatch.setenv("PROMPTSWEEP_LEASE_SECONDS", "86400")
    process, _ = stuck(url, 1)
    process.kill()
    ended(process, -9)
    (tmp_path / "hang").unlink()
    ps.sweep(tmp_path / "toy.yaml", url)
    assert outcome(url) == outcome_alone()


def test_a_workers_error_is_shown_once(start, tmp_path):
    (tmp_path / "unreachable").touch()
    spec = write_spec(tmp_path, model=watched(tmp_path))
    output = ended(start(*CLI, "run", spec, "--workers", 2), 1)
    assert output.count("told to unreachable") == 1
    assert "Traceback" not in output


def test_the_death_of_every_worker_is_an_error(storage, tmp_path):
    (tmp_path / "die").write_text(FIRST)
    with pytest.raises(ModelError, match="Every worker died"):
        ps.sweep(standin_spec(model=watched(tmp_path)), storage, workers=2)


def test_a_script_needs_no_main_guard_and_a_finished_study_no_torch(start, tmp_path):
    (tmp_path / "beside.py").write_text("from tests.standin import StandIn")
    write_spec(tmp_path, model=watched(tmp_path), backend="beside:StandIn")
    (tmp_path / "script.py").write_text(
        "import sys, promptsweep as ps\n"
        "print('started')\n"
        "ps.sweep('toy.yaml', workers=2)\n"
        "ps.sweep('toy.yaml')\n"
        "print('torch' in sys.modules)\n"
    )
    assert ended(start(sys.executable, "script.py")).split() == ["started", "False"]


def test_sigterm_hands_back_work_and_still_ends_a_script(start, storage, tmp_path):
    (tmp_path / "hang").touch()
    write_spec(tmp_path, model=watched(tmp_path))
    code = f"import promptsweep as ps; ps.sweep('toy.yaml', {storage!r})"
    process = start(sys.executable, "-c", code)
    until(lambda: logged(tmp_path, "scores"))
    process.terminate()
    assert ended(process, -signal.SIGTERM) == ""
    assert leases(storage) == {(None, 0)}


def test_what_cannot_reach_other_processes_is_refused(storage):
    with pytest.raises(InputError, match="cannot be shared"):
        ps.sweep(standin_spec(), storage, workers=2, model=StandIn())
    with pytest.raises(InputError, match="__main__"):
        ps.sweep(standin_spec(name="other", backend="__main__:Mine"), storage, workers=2)
