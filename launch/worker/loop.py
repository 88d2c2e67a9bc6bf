"""A worker: takes tasks from the studies until none is left. Any number may run, anywhere."""

import contextlib
import threading
import time
from collections.abc import Callable, Sequence

from promptsweep.launch.coordinator import advance
from promptsweep.launch.models import Loader, ModelCache, load_model
from promptsweep.launch.worker.executor import Executor
from promptsweep.launch.worker.signals import interruptible
from promptsweep.launch.worker.threads import in_thread
from promptsweep.search.errors import InputError, ModelError
from promptsweep.storage.database.connection import Database
from promptsweep.storage.queue.leases import Queue
from promptsweep.storage.queue.presence import check_host, reap
from promptsweep.storage.studies import Study, get_study

IDLE_SECONDS = (0.05, 1.0)  # the shortest and longest wait between looks for work
STEP_SECONDS = 2  # how long an idle worker waits for another to queue the next step


class Worker:
    def __init__(
        self, db: Database, load: Loader = load_model, watch: Callable[[], None] | None = None
    ) -> None:
        """``watch`` is called between tasks, and may stop the worker by raising."""
        self._watch = watch
        self.db, self.queue = db, Queue(db)
        self._models = ModelCache(load)
        self._held: list[int] = []

    def run(self, names: Sequence[str]) -> None:
        """Return when the studies have no work left, by this worker or by any other."""
        studies = [get_study(self.db, name) for name in names]
        by_model: dict[str, list[Study]] = {}  # so that each model is loaded once
        for study in studies:
            by_model.setdefault(study.plan.settings.model_settings.model_dump_json(), []).append(
                study
            )
        stopped = threading.Event()
        try:
            with interruptible() as self._dropped_signals:
                reap(self.db)
                self.queue.renew([])
                check_host(self.db)  # after registering, so that two hosts starting together notice
                self._heartbeat = in_thread(lambda: self._beat(stopped))
                for group in by_model.values():
                    self._drain([Executor(self.queue, study, self._models) for study in group])
        finally:
            stopped.set()
            # In a thread, where a second signal cannot interrupt it.
            leaving = threading.Thread(target=self._leave)
            leaving.start()
            leaving.join()

    def _drain(self, executors: list[Executor]) -> None:
        wait = IDLE_SECONDS[0]
        while executors:
            for executor in list(executors):
                patience = STEP_SECONDS if wait > IDLE_SECONDS[0] else 0
                if not advance(self.db, executor.refresh(), patience=patience):
                    executors.remove(executor)
                elif self._work(executor):
                    wait = IDLE_SECONDS[0]
                    break  # back to the earliest study, so that a suite's results come in order
            else:
                if executors:
                    self._between_tasks()
                    reap(self.db)
                    time.sleep(wait)
                    wait = min(1.5 * wait, IDLE_SECONDS[1])

    def _work(self, executor: Executor) -> bool:
        worked, study = False, executor.study.id
        if not self.queue.has_free(study):  # then no model is loaded, nor swapped for another
            return False
        try:
            while tasks := self.queue.lease(executor.study, executor.model().batch):
                self._held = [task.id for task in tasks]
                executor.execute(tasks)
                self._held, worked = [], True
                self._between_tasks()
        except (InputError, ModelError) as error:
            self.queue.note(study, str(error))
            raise
        return worked

    def _between_tasks(self) -> None:
        if self._dropped_signals:
            raise self._dropped_signals[0]
        if self._heartbeat.done():
            self._heartbeat.result()
        if self._watch:
            self._watch()

    def _beat(self, stopped: threading.Event) -> None:
        while not stopped.wait(self.queue.lease_seconds / 4):
            self.queue.renew(self._held)

    def _leave(self) -> None:
        with contextlib.suppress(Exception):  # if this fails, the leases simply run out
            self.queue.leave()
