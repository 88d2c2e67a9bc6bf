"""Carries out leased tasks with a model, and records each one's result or failure."""

import itertools
import logging
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from promptsweep.launch.models import ModelCache, study_model
from promptsweep.search.classifier import Classifier
from promptsweep.search.conclusion import conclude
from promptsweep.search.errors import CandidateError, InputError, ModelError, StorageError
from promptsweep.search.make_setup import make_setup
from promptsweep.search.models.base import Model
from promptsweep.search.models.identity import Identity
from promptsweep.search.observations import Observation
from promptsweep.search.observer import Observer
from promptsweep.search.plan import Setup
from promptsweep.search.prompts.prompt import Fields
from promptsweep.search.rivals import answer_all
from promptsweep.search.selection.outcome import Outcome
from promptsweep.search.selection.selector import Selector
from promptsweep.storage.candidates import read_entries
from promptsweep.storage.database.schema import DELIVER, EVALUATE, FIT, REST, SETUP
from promptsweep.storage.observations import DatabaseStore, StudyStore
from promptsweep.storage.queue.leases import MAX_LEASES, Queue, Task
from promptsweep.storage.queue.recording import Recorder
from promptsweep.storage.studies import Study, evaluation_rows, get_study, read_conclusion

logger = logging.getLogger(__name__)


class Executor:
    def __init__(self, queue: Queue, study: Study, models: ModelCache) -> None:
        self.study, self._db, self._models = study, queue.db, models
        self._recorder = Recorder(queue, study)
        self._evaluation_rows: dict[str, list[Fields]] = {}
        self._counted: Counter[str] = Counter()

    def refresh(self) -> Study:
        if self.study.setup is None:
            self.study = get_study(self._db, self.study.name)
        return self.study

    def model(self) -> Model:
        return study_model(self.study.name, self.study.plan, self.study.setup, self._models)

    def execute(self, tasks: Sequence[Task]) -> None:
        self.refresh()
        for task in tasks:
            if task.leases > MAX_LEASES:
                reason = f"{MAX_LEASES} workers died or stalled on it. Is memory running out?"
                self._recorder.fail(task, reason, final=True)
        sound = (task for task in tasks if task.leases <= MAX_LEASES)
        for _, alike in itertools.groupby(sound, lambda t: (t.kind, t.inputs, t.start, t.stop)):
            self._attempt(list(alike))

    def _attempt(self, tasks: list[Task]) -> None:
        self._counted = Counter(self.model().usage)
        try:
            if tasks[0].kind == SETUP:
                self._set_up(tasks[0])
            elif self.study.setup:
                self._carry_out(tasks, self.study.setup)
        except ModelError, StorageError:
            raise
        except Exception as error:  # model code can fail in any way, and other tasks may not
            if "CUDA error" in str(error):  # every later task in this process would fail too
                self._recorder.fail(tasks[0], str(error), final=False)
                raise ModelError(f"This worker's GPU stopped working: {error}") from error
            if len(tasks) > 1:
                for task in tasks:
                    self._attempt([task])
                return
            final = isinstance(error, CandidateError | InputError)
            reason = str(error) if final else f"{type(error).__name__}: {error}"
            logger.debug("Task failed: %s", reason, exc_info=True)
            self._recorder.fail(tasks[0], reason, final=final)

    def _set_up(self, task: Task) -> None:
        key = Identity.of(self.model()).key(self.study.plan.settings.model_settings)
        setup = make_setup(Observer(self.model, DatabaseStore(self._db), key), self.study.plan)
        self._recorder.finish_setup(task, self._usage(), setup)

    def _carry_out(self, tasks: list[Task], setup: Setup) -> None:
        plan, task = self.study.plan, tasks[0]
        store = StudyStore(self._db, self.study.id) if task.kind == FIT else DatabaseStore(self._db)
        observer = Observer(self.model, store, setup.model_key)
        if task.kind == FIT:
            concluded = conclude(observer, plan, setup, read_entries(self._db, self.study))
            self._recorder.finish_fit(task, self._usage(), *concluded)
        elif task.kind == DELIVER:
            # The stored text, so that what is measured is the very thing that is exported.
            if classifier := read_conclusion(self._db, self.study, "classifier", Classifier):
                answers = answer_all(observer, plan, classifier, self._rows(task, setup))
                self._recorder.finish(task, self._usage(), answers)
        else:
            prompts = [plan.prompt(each.candidate) for each in tasks]
            observer = Observer(self.model, self._recorder.store, setup.model_key)
            try:
                for each, seen in zip(tasks, observer.observe(prompts, self._rows(task, setup))):
                    self._record_scores(each, seen, setup)
            finally:
                self._recorder.store.flush()

    def _record_scores(self, task: Task, seen: Observation, setup: Setup) -> None:
        if task.kind == EVALUATE:
            self._recorder.finish(task, self._usage())
            return
        if np.isneginf(
            np.nan_to_num(self.study.plan.split(seen.log_p)[2], nan=-np.inf, neginf=-np.inf)
        ).all():
            reason = "The model never answers with a label word. Change the words or template."
            self._recorder.fail(task, reason, final=True)
            return
        found = self._selector.assess(seen, task.candidate.words)
        if task.kind != REST:
            self._recorder.finish_round(
                task, self._usage(), found, last=task.stop == len(setup.probes)
            )
        elif outcome := read_conclusion(self._db, self.study, "outcome", Outcome):
            calibration = self._selector.calibration(seen.log_p, np.array(outcome.class_mix))
            found = found.model_copy(update={"calibration": calibration})
            self._recorder.finish(task, self._usage(), found)

    def _rows(self, task: Task, setup: Setup) -> list[Fields]:
        if not task.inputs:
            return setup.inputs(self.study.plan)[: self.study.plan.first_probe + task.stop]
        if task.inputs not in self._evaluation_rows:
            self._evaluation_rows[task.inputs] = evaluation_rows(self._db, self.study, task.inputs)
        return self._evaluation_rows[task.inputs][task.start : task.stop]

    def _usage(self) -> Counter[str]:
        """What the model has counted since this was last asked."""
        before, self._counted = self._counted, Counter(self.model().usage)
        return self._counted - before

    @cached_property
    def _selector(self) -> Selector:
        return Selector(self.study.plan, self.study.setup)
