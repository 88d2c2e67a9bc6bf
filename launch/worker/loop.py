"""A worker: takes tasks from the studies until none is left. Any number may run, anywhere."""

import contextlib
import itertools
import threading
import time
from collections.abc import Sequence

from promptsweep.launch.models import Loader, ModelCache, load_model
from promptsweep.launch.worker.executor import Executor
from promptsweep.launch.worker.recorder import Recorder, in_thread
from promptsweep.launch.worker.signals import interruptible
from promptsweep.search.errors import InputError, ModelError
from promptsweep.storage.database.connection import Database
from promptsweep.storage.queue.leases import Queue
from promptsweep.storage.queue.presence import check_host, reap
from promptsweep.storage.queue.steps import advance
from promptsweep.storage.studies import get_study

IDLE_SECONDS = (0.05, 1.0)  # the shortest and longest wait between looks for work
STEP_SECONDS = 2  # how long an idle worker waits for another to queue the next step


class Worker:
    def __init__(self, db: Database, load: Loader = load_model) -> None:
        self.db, self.queue = db, Queue(db)
        self._models = ModelCache(load)
        self._held: list[int] = []

    def run(self, names: Sequence[str]) -> None:
        """Return when the studies have no work left, by this worker or by any other."""
        studies = [get_study(self.db, name) for name in names]
        models = list(dict.fromkeys(study.plan.settings.model_settings for study in studies))
        studies.sort(key=lambda study: models.index(study.plan.settings.model_settings))
        groups = itertools.groupby(studies, lambda study: study.plan.settings.model_settings)
        stopped = threading.Event()
        self._recorder = Recorder(self.db, self.queue.worker, stopped)
        try:
            with interruptible() as self._dropped_signals:
                reap(self.db)
                self.queue.renew([])
                check_host(self.db)  # after registering, so that two hosts starting together notice
                recording = in_thread(self._recorder.run)
                self._helpers = [recording, in_thread(lambda: self._beat(stopped))]
                for _, group in groups:
                    self._drain([Executor(self.queue, study, self._models) for study in group])
                self._recorder.close()
                recording.result()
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
                    self._recorder.follow(executor.refresh(), finished=True)
                    executors.remove(executor)
                elif self._work(executor):
                    wait = IDLE_SECONDS[0]
                    break  # back to the earliest study, so that a suite's results come in order
            else:
                if executors:
                    self._raise_pending()
                    reap(self.db)
                    time.sleep(wait)
                    wait = min(1.5 * wait, IDLE_SECONDS[1])

    def _work(self, executor: Executor) -> bool:
        worked, study = False, executor.study.id
        if not self.queue.has_free(study):  # then no model is loaded, nor swapped for another
            return False
        try:
            while tasks := self.queue.lease(study, executor.model().batch):
                self._held = [task.id for task in tasks]
                self._recorder.follow(executor.refresh())
                executor.execute(tasks)
                self._held, worked = [], True
                self._raise_pending()
        except (InputError, ModelError) as error:
            self.queue.note(study, str(error))
            raise
        return worked

    def _raise_pending(self) -> None:
        if self._dropped_signals:
            raise self._dropped_signals[0]
        for helper in self._helpers:
            if helper.done():
                helper.result()

    def _beat(self, stopped: threading.Event) -> None:
        while not stopped.wait(self.queue.lease_seconds / 4):
            self.queue.renew(self._held)

    def _leave(self) -> None:
        with contextlib.suppress(Exception):  # if this fails, the leases simply run out
            self.queue.leave()
