"""Whatever workers do, and in whatever order, a study ends as one undisturbed worker's does."""

import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from promptsweep import api
from promptsweep.launch.coordinator import advance
from promptsweep.launch.worker.loop import Worker
from promptsweep.storage.database.schema import tasks
from promptsweep.storage.queue.leases import MAX_LEASES, Queue
from promptsweep.storage.queue.presence import forget
from promptsweep.storage.studies import get_study
from tests.conftest import standin_spec
from tests.storage.outcomes import execute, outcome, outcome_alone, task_rows

KEYS = {"orderings": 4, "top_k": 1, "probes": 32}
WORKERS = st.integers(0, 2)


class Workers(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "study.db")
        self.db, _ = api.submit(standin_spec(**KEYS), self.path)
        self.queues = [Queue(self.db) for _ in range(3)]
        self.held, self.results = [[], [], []], {}

    @property
    def study(self):
        return get_study(self.db, "toy")

    @rule(worker=WORKERS, most=st.integers(1, 3), at_once=st.booleans())
    def lease(self, worker, most, at_once):
        advance(self.db, self.study)
        before = {task.id: task for task in task_rows(self.db, state="open")}
        if any(task.leases >= MAX_LEASES - 1 for task in before.values()):
            return
        queue = self.queues[worker]
        self.held[worker] = queue.lease(self.study, most)
        for task in self.held[worker]:
            assert before[task.id].deadline <= 1 or before[task.id].owner == queue.worker
        if at_once:
            self.finish(worker)

    @rule(worker=WORKERS)
    def finish(self, worker):
        """Perhaps late, and perhaps for the second time, as after a lost reply."""
        execute(self.queues[worker], self.study, self.held[worker])

    @rule()
    def leases_run_out(self):
        self.db.change(tasks.update().values(deadline=1))

    @rule(worker=WORKERS, cleanly=st.booleans())
    def stop(self, worker, cleanly):
        self.db.transact(lambda c: forget(c, self.queues[worker].worker, blameless=cleanly))
        self.queues[worker], self.held[worker] = Queue(self.db), []

    @invariant()
    def a_result_never_changes(self):
        done = {t.id: (t.result, t.owner, t.finished) for t in task_rows(self.db, state="done")}
        assert self.results.items() <= done.items()
        self.results = done

    def teardown(self):
        self.leases_run_out()
        Worker(self.db).run(["toy"])
        assert outcome(self.path) == outcome_alone(**KEYS)
        self.folder.cleanup()


TestWorkers = Workers.TestCase
TestWorkers.settings = settings(max_examples=8, stateful_step_count=40)
