"""A study as it is stored, read once. Nothing is fitted here, and no code that it names is run."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import sqlalchemy as sql

from promptsweep.search.classifier import Classifier
from promptsweep.search.errors import StorageError
from promptsweep.search.observations import Known, Observation, row_keys
from promptsweep.search.predictions import accuracy, probabilities
from promptsweep.search.prompts.prompt import Calibration, Prompt
from promptsweep.search.rivals import Answers
from promptsweep.search.selection.entries import ranked
from promptsweep.search.selection.outcome import Outcome
from promptsweep.search.selection.selector import Assessment, class_prior
from promptsweep.search.values import Array
from promptsweep.storage.candidates import StoredEntry, read_entries
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import DELIVER, EVALUATE, REST, SETUP, tasks
from promptsweep.storage.observations import StudyStore
from promptsweep.storage.studies import get_study, read_conclusion, read_evaluation, task_error


class Record:
    """One candidate. Its observations are unpacked when they are first used."""

    def __init__(self, snapshot: Snapshot, entry: StoredEntry, calibration: Calibration | None):
        self._snapshot, self.entry, self.calibration = snapshot, entry, calibration
        self.trial, self.candidate, self.state = entry.number, entry.candidate, entry.state
        self.assessment, self.error = entry.assessment, entry.error
        self.on_all_probes = entry.rounds[-1] if entry.finished else None

    @cached_property
    def seen(self) -> Observation:
        """On the setup's inputs, as far as the search took it."""
        rounds, plan = self.entry.report.rounds, self._snapshot.plan
        keys = self._snapshot.input_keys[: plan.first_probe + rounds[-1].probes if rounds else 0]
        return self._read(keys) or Observation.exact(np.empty((0, len(plan.classes))))

    @property
    def scores(self) -> Array:
        return self.seen.log_p

    @cached_property
    def tested(self) -> Observation | None:
        """On the evaluation rows."""
        return self._read(self._snapshot.evaluation_keys)

    @property
    def evaluated(self) -> Array | None:
        return self.tested.log_p if self.tested else None

    def _read(self, keys: Sequence[bytes]) -> Observation | None:
        known = Known(self._snapshot.store.read(self.entry.scores_key) if keys else ())
        whole = keys and all(key in known for key in keys)
        return Observation.of(known.get(keys)) if whole else None


class Snapshot:
    def __init__(self, db: Database, name: str, entries: Sequence[StoredEntry] = ()) -> None:
        """``entries`` saves time for a caller that has just read them."""
        self.db, self.study = db, get_study(db, name)
        if self.study.setup is None:
            reason = task_error(db, self.study, SETUP) or "It has not started; start a worker."
            raise StorageError(f"The study {name!r} has no results. {reason}")
        self.plan, self.setup = self.study.plan, self.study.setup
        self.evaluation = read_evaluation(db, self.study)
        self.outcome = read_conclusion(db, self.study, "outcome", Outcome)
        self.records = self._records(entries or read_entries(db, self.study))

    @cached_property
    def classifier(self) -> Classifier | None:
        return read_conclusion(self.db, self.study, "classifier", Classifier)

    @cached_property
    def store(self) -> StudyStore:
        return StudyStore(self.db, self.study.id)

    @cached_property
    def input_keys(self) -> list[bytes]:
        return row_keys(self.setup.inputs(self.plan))

    @cached_property
    def evaluation_keys(self) -> list[bytes]:
        return row_keys(self.evaluation.rows if self.evaluation else ())

    @cached_property
    def truth(self) -> np.ndarray:
        """The evaluation rows' classes, as column numbers."""
        labels = self.evaluation.labels if self.evaluation else []
        return np.array([self.plan.classes.index(label) for label in labels])

    @cached_property
    def answers(self) -> Answers | None:
        """The classifier's and its rivals', once they have answered every evaluation row."""
        inputs = self.evaluation.inputs if self.evaluation else ""
        parts = [Answers.model_validate_json(row.result) for row in self._done(DELIVER, inputs)]
        if not parts or sum(len(part.confidence) for part in parts) < len(self.truth):
            return None
        return Answers.joined(parts)

    @property
    def mix(self) -> Array:
        """The class mix that prompts are calibrated for."""
        return np.array(self.outcome.class_mix) if self.outcome else class_prior(self.plan)

    @cached_property
    def finishers(self) -> list[Record]:
        """The candidates that finished the search, best first."""
        return [record for record in self.records if record.state == "complete"]

    def prompt(self, record: Record) -> Prompt:
        prompt = self.plan.prompt(record.candidate)
        return prompt.model_copy(update={"calibration": record.calibration})

    def accuracy(self, record: Record, calibration: Calibration | None = None) -> float:
        if record.evaluated is None:
            return np.nan
        return accuracy(probabilities(record.evaluated, calibration), self.truth)

    def _done(self, kind: str, inputs: str = "") -> list[sql.Row[int, str]]:
        query = sql.select(tasks.c.number, tasks.c.result).order_by(tasks.c.start)
        own = {"study": self.study.id, "kind": kind, "inputs": inputs, "state": "done"}
        return self.db.rows(query.filter_by(**own))

    def _records(self, entries: Sequence[StoredEntry]) -> list[Record]:
        fitted = self.outcome.calibrations if self.outcome else {}
        records = {
            entry.number: Record(
                self,
                entry,
                fitted.get(entry.number, getattr(entry.assessment, "calibration", None)),
            )
            for entry in ranked(entries)
        }
        for number, text in self._done(REST):
            found = records[number].on_all_probes = Assessment.model_validate_json(text)
            records[number].calibration = found.calibration
        failed = sql.select(tasks.c.number, tasks.c.error).filter_by(study=self.study.id)
        own = {
            "kind": EVALUATE,
            "state": "failed",
            "inputs": self.evaluation and self.evaluation.inputs,
        }
        for number, error in self.db.rows(failed.filter_by(**own)):
            records[number].error = records[number].error or error
        order = dict.fromkeys([*(self.outcome.ranking if self.outcome else ()), *records])
        return [records[number] for number in order]
