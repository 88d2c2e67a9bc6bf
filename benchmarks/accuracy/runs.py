"""One task and draw: a real sweep, whose stored observations every later measurement reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import promptsweep as ps
from promptsweep.search.classifier import Classified, Classifier
from promptsweep.search.conclusion import conclude
from promptsweep.search.models.base import Model
from promptsweep.search.observer import Observer
from promptsweep.search.plan import Plan
from promptsweep.search.predictions import accuracy
from promptsweep.search.prompts.prompt import Fields
from promptsweep.search.spec.labelled_rows import read_evaluation
from promptsweep.storage.candidates import read_entries
from promptsweep.storage.observations import DatabaseStore


class Run:
    def __init__(self, spec: ps.Spec, storage: str, model: Model) -> None:
        self._spec, self._storage = spec, storage
        # Without `eval`, which would score every candidate on the evaluation rows.
        study = ps.sweep(spec.model_copy(update={"eval": None}), storage, model=model).snapshot
        self.plan, self.setup = study.plan, study.setup
        self.entries = read_entries(study.db, study.study)
        self.observer = Observer(lambda: model, DatabaseStore(study.db), self.setup.model_key)
        self.examples = read_evaluation(spec.eval, self.plan).examples
        self.rows = [example.fields for example in self.examples]
        self.truth = np.array([self.plan.classes.index(e.label) for e in self.examples])
        # Fitted anew, so that the figures are those of today's code.
        self.classifier = self.fitted()

    def swept(self, suffix: str, **keys: Any) -> Run:
        """Another search on the same draw. It asks only for the scores that this one lacks."""
        spec = self._spec.model_copy(update=keys | {"name": f"{self._spec.name}/{suffix}"})
        return Run(spec, self._storage, self.observer.model)

    def changed(self, **settings: Any) -> Plan:
        return self.plan.model_copy(
            update={"settings": self.plan.settings.model_copy(update=settings)}
        )

    def fitted(self, **settings: Any) -> Classifier:
        """The same search, concluded under other settings."""
        return conclude(self.observer, self.changed(**settings), self.setup, self.entries)[1]

    def classify(
        self, classifier: Classifier, lm_share: float = 1.0, rows: Sequence[Fields] = ()
    ) -> Classified:
        return classifier.classify(self.observer, rows or self.rows, lm_share)

    def accuracy(self, classifier: Classifier, lm_share: float = 1.0) -> float:
        return 100 * accuracy(self.classify(classifier, lm_share).probabilities, self.truth)
