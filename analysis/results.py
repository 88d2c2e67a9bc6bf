"""A study's results, as the Python API presents them."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from promptsweep.analysis import baselines
from promptsweep.analysis.notes import cautions, data_notes
from promptsweep.analysis.quality import Quality
from promptsweep.search.classifier import Estimate
from promptsweep.search.errors import InputError, StorageError
from promptsweep.search.export import Export
from promptsweep.search.fitting import prompts_alone
from promptsweep.search.predictions import accuracy, ensemble, probabilities
from promptsweep.search.prompts.prompt import Example, Fields, Prompt
from promptsweep.search.readout.review import needs_review
from promptsweep.search.space.parameters import describe
from promptsweep.search.values import Array
from promptsweep.storage.database.connection import Database
from promptsweep.storage.optuna.study import load_study
from promptsweep.storage.snapshot import Record, Snapshot
from promptsweep.storage.studies import SPLIT_SUFFIX, find_study, only_name

if TYPE_CHECKING:
    import optuna


class Results:
    def __init__(self, db: Database, name: str) -> None:
        self.name = name
        self.snapshot = Snapshot(db, name)
        self.settings = self.snapshot.plan.settings
        self.classes = list(self.snapshot.plan.classes)
        self.probes: list[Fields] = list(self.snapshot.setup.probes)
        self._records = {r.trial: r for r in self.snapshot.records}

    def __repr__(self) -> str:
        return f"<Results of {self.name!r}: {len(self.snapshot.records)} candidates>"

    @cached_property
    def study(self) -> "optuna.Study":
        return load_study(self.snapshot.db, self.name)

    @cached_property
    def evaluated(self) -> bool:
        return any(record.evaluated is not None for record in self.snapshot.records)

    @cached_property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the ranking."""
        return [*cautions(self.snapshot), *data_notes(self.snapshot)]

    @property
    def estimate(self) -> Estimate | None:
        """The accuracy to expect of the export, from 0 to 1. It uses no evaluation label."""
        return self.snapshot.classifier.estimate if self.snapshot.classifier else None

    @property
    def class_mix(self) -> dict[str, float]:
        """The share of each class among the probes that calibration went by."""
        return dict(zip(self.classes, self.snapshot.mix.tolist()))

    @property
    def best(self) -> Prompt:
        return self.snapshot.prompt(self._top(1)[0])

    def prompt(self, trial: "int | optuna.trial.FrozenTrial") -> Prompt:
        return self.snapshot.prompt(self._record(trial))

    def top_trials(self, top_k: int | None = None) -> list[int]:
        return [record.trial for record in self._top(self._count(top_k))]

    def probabilities(
        self, trial: "int | optuna.trial.FrozenTrial", *, calibrated: bool = False
    ) -> Array:
        """[probes, classes]. A pruned trial has only the first probes' rows."""
        scores = self.snapshot.plan.split(self._record(trial).scores)[2]
        return probabilities(scores, self.prompt(trial).calibration if calibrated else None)

    @property
    def evaluation_rows(self) -> list[Example]:
        if not (found := self.snapshot.evaluation):
            raise self._not_evaluated()
        return [Example(fields=row, label=label) for row, label in zip(found.rows, found.labels)]

    def evaluation_probabilities(self, trial: int, *, calibrated: bool = False) -> Array:
        """[evaluation rows, classes]."""
        record = self._record(trial)
        if record.evaluated is None:
            raise self._not_evaluated()
        return probabilities(
            record.evaluated, self.prompt(trial).calibration if calibrated else None
        )

    def to_dataframe(self) -> pd.DataFrame:
        """A row for each candidate, best first."""
        return self._ranking.copy()

    def compare(self, top_k: int | None = None) -> pd.DataFrame:
        """The picks' accuracy beside the baselines', indexed by method."""
        if not self.evaluated:
            raise self._not_evaluated()
        same_rows = self._split and self._split.snapshot.evaluation == self.snapshot.evaluation
        split = self._split.to_dataframe() if self._split and same_rows else None
        return baselines.compare(
            self._ranking,
            self.snapshot.truth,
            self._count(top_k),
            calibrated=any(record.calibration for record in self.snapshot.records),
            predictions=self.snapshot.answers.predictions if self.snapshot.answers else {},
            split=split,
        )

    @cached_property
    def quality(self) -> Quality:
        """Of the stored classifier on the evaluation rows."""
        if not (found := self.snapshot.answers):
            raise self._not_evaluated()
        answers, confidence = np.array(found.predictions["delivered"]), np.array(found.confidence)
        review = needs_review(confidence, None, None)
        return Quality(self.classes, self.evaluation_rows, answers, confidence, review)

    def ensemble_accuracy(self, top_k: int | None = None) -> float:
        """Of the top k as one predictor, which costs k forward passes for each input."""
        members = self.top_trials(top_k)
        mean = ensemble([self.evaluation_probabilities(t, calibrated=True) for t in members])
        return accuracy(mean, self.snapshot.truth)

    def export(self, top_k: int = 1, trial: int | None = None) -> Export:
        """The stored classifier; or one trial's prompt, or the top k prompts as an ensemble."""
        snapshot, records = self.snapshot, self._top(self._count(top_k))
        if not snapshot.outcome and ":" in self.settings.calibration and not records[0].calibration:
            raise StorageError(f"Run the spec of {self.name!r} again, to fit its own calibration.")
        classifier = snapshot.classifier if top_k == 1 and trial is None else None
        if classifier is None:
            prompts = map(snapshot.prompt, records if trial is None else [self._record(trial)])
            classifier = prompts_alone(snapshot.plan, snapshot.setup, list(prompts))
        # The model may have moved since the classifier was fitted.
        place = {"name": self.settings.model, "endpoint": self.settings.endpoint}
        moved = classifier.model_copy(update={"model": classifier.model.model_copy(update=place)})
        return Export.of(moved, cautions(snapshot))

    @cached_property
    def _ranking(self) -> pd.DataFrame:
        rows = []
        for record in self.snapshot.records:
            found, full = record.assessment, record.on_all_probes
            row: dict[str, object] = {"trial": record.trial, "state": record.state}
            row["score"] = found.value if found and record.state == "complete" else np.nan
            for name in ("value", "global_entropy", "local_entropy", "label_mass"):
                row[name] = getattr(found, name, np.nan)
            row["probes"] = max((each.probes for each in record.entry.report.rounds), default=0)
            if self.evaluated:
                row["accuracy"] = self.snapshot.accuracy(record)
                row["calibrated_accuracy"] = self.snapshot.accuracy(record, record.calibration)
                for name in ("global_entropy", "local_entropy"):
                    row[f"full_{name}"] = getattr(full, name, np.nan)
            row |= describe(self.snapshot.plan, record.candidate)
            rows.append(row | {"error": record.error})
        return pd.DataFrame(rows)

    @cached_property
    def _split(self) -> "Results | None":
        study = find_study(self.snapshot.db, self.name + SPLIT_SUFFIX)
        companion = Results(self.snapshot.db, study.name) if study and study.setup else None
        return companion if companion and companion.evaluated else None

    def _top(self, count: int) -> list[Record]:
        if finishers := self.snapshot.finishers:
            return finishers[:count]
        errors = [record.error for record in self.snapshot.records if record.error]
        reason = f"The first failure: {errors[0]}" if errors else "Run the spec again to resume."
        raise StorageError(f"No candidate of the study {self.name!r} has finished. {reason}")

    def _count(self, top_k: int | None) -> int:
        if top_k is not None and top_k < 1:
            raise InputError("top_k must be at least 1.")
        return top_k or self.settings.top_k

    def _record(self, trial: "int | optuna.trial.FrozenTrial") -> Record:
        number = int(getattr(trial, "number", trial))  # type: ignore[arg-type]
        if number not in self._records:
            raise InputError(f"There is no candidate with the trial number {number}.")
        return self._records[number]

    def _not_evaluated(self) -> StorageError:
        return StorageError(
            f"The study {self.name!r} has no evaluation. Run `promptsweep evaluate --data FILE`."
        )


def load(storage: str | Path | None = None, study: str | None = None) -> Results:
    """Open a study. Its name may be left out when the database holds one."""
    db = Database(storage)
    return Results(db, only_name(db, study))
