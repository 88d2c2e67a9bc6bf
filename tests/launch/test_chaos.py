"""Eight workers, through kills, a freeze and a database crash, give one worker's results."""

import signal
import sys

from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import workers
from tests.conftest import write_spec
from tests.launch.processes import CLI, ended, freeze
from tests.standin import labelled
from tests.storage.outcomes import logged, outcome, outcome_alone, raced, task_rows, until, watched

KILLS = 7  # every one of the first workers but the frozen one
STUDY = raced(orderings=96, examples=labelled(6))
# SQLite has no server. Its crash is a writer that dies with half a transaction in the file.
TORN_WRITE = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=100)
db.execute("PRAGMA cache_size = 1")
db.execute("UPDATE promptsweep_tasks SET result = zeroblob(9999), state = 'done'")
os.kill(os.getpid(), 9)
"""


def test_chaos(url, start, tmp_path, request):
    spec = write_spec(tmp_path, model=watched(tmp_path, sleep=0.3, shown=6), **STUDY)
    env = {"PROMPTSWEEP_STORAGE": url, "PROMPTSWEEP_LEASE_SECONDS": 5}
    # All eight start on an empty database, and are held in their first task until all are there.
    (tmp_path / "hang").touch()
    crew = [start(*CLI, "run", spec, **env) for _ in range(8)]
    until(lambda: len({pid for pid, *_ in logged(tmp_path, "scores")}) == 8)
    db = Database(url)
    frozen = crew.pop()
    freeze(db, frozen.pid)
    (asleep,) = db.rows(workers.select().filter_by(pid=frozen.pid))
    task = task_rows(db, owner=asleep.id, state="open")[0]
    (tmp_path / "hang").unlink()

    def after_more_work():
        done = len(task_rows(db, state="done"))
        until(lambda: len(task_rows(db, state="done")) > done + 2)

    after_more_work()
    if db.is_sqlite:
        ended(start(sys.executable, "-c", TORN_WRITE, db.url.database), -9)
    else:
        request.getfixturevalue("postgres").crash()
        request.getfixturevalue("postgres").start()
    for _ in range(KILLS):
        after_more_work()
        victim = crew.pop(0)
        victim.kill()
        ended(victim, -9)
        crew.append(start(*CLI, "worker", **env))

    until(lambda: task_rows(db, id=task.id, state="done"))
    frozen.send_signal(signal.SIGCONT)
    for process in [frozen, *crew]:
        assert "Traceback" not in ended(process)
    assert task_rows(db, id=task.id)[0].owner != task.owner
    assert outcome(url) == outcome_alone(**STUDY)
