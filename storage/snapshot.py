"""A study as it stands, read once: its candidates ranked, with their scores."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sqlalchemy as sql

from promptsweep.search.errors import StorageError
from promptsweep.search.plan import Candidate
from promptsweep.search.predictions import accuracy, probabilities
from promptsweep.search.prompts.prompt import Calibration, Prompt
from promptsweep.search.selection.selector import Assessment, Selector
from promptsweep.search.space.axes import Space
from promptsweep.search.values import Array
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import candidates, tasks
from promptsweep.storage.optuna.trials import state_of
from promptsweep.storage.studies import SETUP, get_study, read_entries, read_evaluation

_STATES = ("complete", "pruned", "running", "failed")


@dataclass
class Record:
    trial: int | None  # None until its last round is known
    number: int
    candidate: Candidate
    state: str
    error: str | None
    scores: Array  # on the setup's inputs, as far as it got
    evaluated: Array | None  # on the evaluation rows
    assessment: Assessment | None = None
    score: float = np.nan  # what the finishers are ranked by


class Snapshot:
    def __init__(self, db: Database, name: str) -> None:
        self.db, self.study = db, get_study(db, name)
        if self.study.setup is None:
            reason = setup_error(db, self.study.id) or "It has not started; start a worker."
            raise StorageError(f"The study {name!r} has no results. {reason}")
        self.plan, self.setup = self.study.plan, self.study.setup
        self.space, self.selector = Space(self.plan, self.setup), Selector(self.plan, self.setup)
        self.evaluation = read_evaluation(db, self.study)
        self.records = self._ranked(self._read())

    @cached_property
    def truth(self) -> np.ndarray:
        """The evaluation rows' classes, as column numbers."""
        labels = self.evaluation.labels if self.evaluation else []
        return np.array([self.plan.classes.index(label) for label in labels])

    def prompt(self, record: Record) -> Prompt:
        prompt = self.plan.prompt(record.candidate)
        return prompt.model_copy(update={"calibration": self.calibration(record)})

    def calibration(self, record: Record) -> Calibration | None:
        return self.selector.calibration(record.scores, self.mix) if record.assessment else None

    @cached_property
    def mix(self) -> Array:
        """The class mix that prompts are calibrated for."""
        return self.mix_for(self.selector)

    def mix_for(self, selector: Selector) -> Array:
        found = self.finishers
        return selector.class_mix([r.scores for r in found], [r.candidate for r in found])

    @property
    def finishers(self) -> list[Record]:
        """The candidates that saw every probe, best first."""
        return [record for record in self.records if record.state == "complete"]

    def accuracy(self, record: Record, calibration: Calibration | None = None) -> float:
        if record.evaluated is None:
            return np.nan
        return accuracy(probabilities(record.evaluated, calibration), self.truth)

    def usages(self, inputs: str) -> list[Counter[str]]:
        """What each candidate's tasks on ``inputs`` counted, such as requests."""
        query = sql.select(tasks.c.number, tasks.c.usage)
        totals: dict[int, Counter[str]] = {}
        for row in self.db.rows(query.filter_by(study=self.study.id, inputs=inputs)):
            totals.setdefault(row.number, Counter()).update(row.usage)
        return list(totals.values())

    def _read(self) -> list[Record]:
        columns = (candidates.c.number, candidates.c.trial, candidates.c.stop)
        places = self.db.rows(sql.select(*columns).filter_by(study=self.study.id))
        entries, total = read_entries(self.db, self.study), len(self.setup.inputs(self.plan))
        rows = self.evaluation.rows if self.evaluation else None
        tested = (
            read_entries(self.db, self.study, self.evaluation.inputs) if self.evaluation else {}
        )
        return [
            Record(
                trial,
                number,
                entries[number].candidate,
                state_of(entries[number], stop, total),
                entries[number].error or (tested[number].error if tested else None),
                entries[number].scores[:stop],
                tested[number].scores if rows and len(tested[number].scores) == len(rows) else None,
            )
            for number, trial, stop in sorted(places)
        ]

    def _ranked(self, records: list[Record]) -> list[Record]:
        """Finishers by score, then the pruned by how far they got. Ties go to the earlier."""
        for record in records:
            if record.state in ("complete", "pruned"):
                record.assessment = self.selector.assess(record.scores)
        if finishers := [record for record in records if record.state == "complete"]:
            rivals = [record.candidate for record in finishers]
            assessed = [record.assessment for record in finishers if record.assessment]
            ranks = self.selector.rank([record.scores for record in finishers], rivals, assessed)
            for record, score in zip(finishers, ranks):
                record.score = float(score)

        def place(record: Record) -> tuple[int, int, float]:
            value = record.assessment.value if record.assessment else 0.0
            score = record.score if record.state == "complete" else value
            return _STATES.index(record.state), -len(record.scores), -score

        return sorted(records, key=place)


def setup_error(db: Database, study: int) -> str | None:
    query = sql.select(tasks.c.error).filter_by(study=study, inputs=SETUP, state="failed")
    return next((row.error for row in db.rows(query)), None)
