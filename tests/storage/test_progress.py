import pytest

from promptsweep.cli.progress import show_status
from promptsweep.launch.worker.loop import Worker
from promptsweep.storage.database.schema import tasks, workers
from promptsweep.storage.queue.leases import Queue
from promptsweep.storage.queue.progress import read_progress
from promptsweep.storage.queue.recording import Recorder
from tests.storage.outcomes import execute


@pytest.fixture
def midway(scoring):
    """Two workers have each finished two tasks, the first 1,000 s ago, and hold a third."""
    db, study = scoring
    for queue in (Queue(db), Queue(db)):
        queue.renew([])
        for _ in range(2):
            execute(queue, study, queue.lease(study, 1))
        queue.lease(study, 1)
    db.change(tasks.update().filter_by(state="done").values(finished=db.now - 1000))
    failing = Queue(db)
    Recorder(failing, study).fail(*failing.lease(study, 1), "it [broke]\0", final=True)
    return db


def test_counts_rate_and_time_left(midway):
    (found,) = read_progress(midway, ["toy"])
    assert (found.stage, found.done, found.running, found.waiting) == ("scoring", 4, 2, 1)
    assert (found.failed, found.workers) == (1, 2)
    assert found.rows_left == 3 * 32 + 8 * 10  # with the evaluation, which is not queued yet
    assert found.rate == pytest.approx(2 * 32 / 1000, rel=0.2)
    assert found.seconds_left == found.rows_left / found.rate


def test_the_tasks_of_lost_workers_are_waiting(midway):
    midway.change(workers.update().values(deadline=1))
    (found,) = read_progress(midway, ["toy"])
    assert (found.running, found.waiting, found.workers, found.seconds_left) == (0, 3, 0, None)


def test_status_names_workers_and_reasons(midway, capsys):
    show_status(midway, ["toy"])
    shown = capsys.readouterr().out
    assert "Workers in this database: 2 on " in shown
    assert "toy, 1 task(s): it [broke]" in shown


def test_a_finished_study_has_nothing_left(scoring):
    db, _ = scoring
    Worker(db).run(["toy"])
    (found,) = read_progress(db, ["toy"])
    assert (found.stage, found.done, found.rows_done, found.rows_left) == ("finished", 16, 336, 0)
