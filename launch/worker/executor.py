"""Carries out leased tasks with a model, and records each one's result or failure."""

import itertools
import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np

from promptsweep.launch.models import ModelCache
from promptsweep.search.errors import (
    CandidateError,
    InputError,
    ModelError,
    StorageError,
)
from promptsweep.search.make_setup import make_setup
from promptsweep.search.models.base import Model
from promptsweep.search.plan import Setup
from promptsweep.search.prompts.prompt import Fields
from promptsweep.search.prompts.scoring import score_prompts
from promptsweep.search.values import digest
from promptsweep.storage.queue.leases import MAX_LEASES, Queue, Task
from promptsweep.storage.studies import PROBES, SETUP, Study, evaluation_rows, get_study

logger = logging.getLogger(__name__)


def checked_model(study: Study, models: ModelCache) -> Model:
    """The study's model, refused if it is not the one that the study began with."""
    settings, setup = study.plan.settings.model_settings, study.setup
    if setup is None:
        return models(settings)
    # `dtype: auto` was settled by the first worker, whose hardware may differ from this one's.
    model = models(settings, setup.dtype)
    if model.identity != setup.identity:
        raise ModelError(
            f"The study {study.name!r} was scored with {setup.identity}, and the model "
            f"here is {model.identity}. Use the same model, or give the spec a new `name`."
        )
    return model


class Executor:
    def __init__(self, queue: Queue, study: Study, models: ModelCache) -> None:
        self.queue, self.study, self._models = queue, study, models
        self._rows: dict[str, list[Fields]] = {}

    def refresh(self) -> Study:
        if self.study.setup is None:
            self.study = get_study(self.queue.db, self.study.name)
        return self.study

    def model(self) -> Model:
        return checked_model(self.study, self._models)

    def execute(self, tasks: Sequence[Task]) -> None:
        self.refresh()
        for task in tasks:
            if task.leases > MAX_LEASES:
                reason = f"{MAX_LEASES} workers died or stalled on it. Is memory running out?"
                self.queue.fail(task, reason, final=True)
        sound = (task for task in tasks if task.leases <= MAX_LEASES)
        for _, alike in itertools.groupby(sound, lambda t: (t.inputs, t.start, t.stop)):
            self._attempt(list(alike))

    def _attempt(self, tasks: list[Task]) -> None:
        model = self.model()
        try:
            if tasks[0].inputs == SETUP:
                before = Counter(model.usage)
                setup = make_setup(model, self.study.plan)
                self.queue.finish_setup(tasks[0], setup, model.usage - before)
            elif self.study.setup:
                self._score(model, self.study.setup, tasks)
        except (ModelError, StorageError):
            raise
        except Exception as error:  # model code can fail in any way, and other tasks may not
            if "CUDA error" in str(error):  # every later task in this process would fail too
                self.queue.fail(tasks[0], str(error), final=False)
                raise ModelError(f"This worker's GPU stopped working: {error}") from error
            if len(tasks) > 1:
                for task in tasks:
                    self._attempt([task])
                return
            final = isinstance(error, CandidateError | InputError)
            reason = str(error) if final else f"{type(error).__name__}: {error}"
            logger.debug("Task failed: %s", reason, exc_info=True)
            self.queue.fail(tasks[0], reason, final=final)

    def _score(self, model: Model, setup: Setup, tasks: list[Task]) -> None:
        plan, inputs = self.study.plan, tasks[0].inputs
        if inputs not in self._rows:
            self._rows[inputs] = (
                setup.inputs(plan)
                if inputs == PROBES
                else evaluation_rows(self.queue.db, self.study, inputs)
            )
        todo = []
        for task in tasks:
            prompt, key = plan.prompt(task.candidate), None
            # Studies that differ only in how they select share their evaluations.
            if inputs != PROBES and not plan.settings.endpoint:
                key = digest(
                    [plan.origin["model"], setup.identity, prompt.digest, inputs, task.start]
                )
            if key and (known := self.queue.recall(key, len(plan.classes))):
                self.queue.finish(task, *known, key)
            else:
                todo.append((task, prompt, key))
        if not todo:
            return
        before, rows = Counter(model.usage), self._rows[inputs][tasks[0].start : tasks[0].stop]
        results = score_prompts(model, [prompt for _, prompt, _ in todo], rows)
        used = model.usage - before
        for (task, _, key), (log_p, shortened) in zip(todo, results):
            opening = inputs == PROBES and task.start == 0
            if opening and np.isneginf(plan.split(log_p)[2]).all():
                reason = "The model never answers with a label word. Change the words or template."
                self.queue.fail(task, reason, final=True)
            else:
                self.queue.finish(task, log_p, used + Counter(shortened=shortened), key)
            used = Counter()
