"""One version 1 study. It keeps its scores, its trials and the winner that it recorded.

Version 1 stored no ranking and no calibration, so the first is taken from the trials' values and
the second is fitted now. No code that the study names is run.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection

from promptsweep.search.models.identity import Identity
from promptsweep.search.observations import Observation, pack, row_keys
from promptsweep.search.observer import scores_key
from promptsweep.search.plan import Candidate, Plan, Setup
from promptsweep.search.selection.entries import Proposal
from promptsweep.search.selection.selector import Assessment, Selector, without_plugins
from promptsweep.search.values import Array, digest
from promptsweep.storage.candidates import insert_candidates, parameters_of, read_entries
from promptsweep.storage.database import schema
from promptsweep.storage.database.schema import EVALUATE, SEARCH, SETUP
from promptsweep.storage.optuna import study as optuna_study
from promptsweep.storage.optuna.trials import execute, write_trials
from promptsweep.storage.studies import Study
from promptsweep.storage.version_1.conclusion import store_conclusion

_TRIALS = (
    "SELECT a.value_json, t.number, t.trial_id, v.value FROM trials t "
    "JOIN trial_user_attributes a USING (trial_id) LEFT JOIN trial_values v USING (trial_id) "
    "WHERE t.study_id = :id AND a.key = 'candidate'"
)
_WINNER = "SELECT value_json FROM study_user_attributes WHERE study_id = :id AND key = 'best_trial'"


class OldStudy:
    def __init__(
        self,
        connection: Connection,
        studies: Sequence[Any],
        candidates: Sequence[Any] = (),
        tasks: Sequence[Any] = (),
        evaluations: Sequence[Any] = (),
    ) -> None:
        self._connection, self._old = connection, studies[0]
        self._candidates, self._tasks, self._evaluations = candidates, tasks, evaluations
        self._plan = Plan.model_validate_json(self._old.plan)

    def migrate(self) -> None:
        old, setup = self._old, self._setup() if self._old.setup else None
        values = {key: getattr(old, key) for key in ("name", "plan", "host", "evaluation")}
        insert = schema.studies.insert().values(
            values | {"setup": setup and setup.model_dump_json()}
        )
        self._id: int = self._connection.scalar(insert.returning(schema.studies.c.id)) or 0
        self._insert(schema.evaluations, [row._asdict() for row in self._evaluations])
        first = next(task for task in self._tasks if task.inputs == "setup")
        self._insert(schema.tasks, [_task(first, SETUP)])
        target = optuna_study.find(self._connection, old.name)
        target = target or optuna_study.create(self._connection, old.name, self._plan)
        optuna_study.label(self._connection, target, self._plan)
        if setup and self._candidates:
            self._migrate_search(Study(self._id, old.name, self._plan, setup), setup, target)

    def _setup(self) -> Setup:
        keys = json.loads(self._old.setup)
        identity = Identity(description=keys.pop("identity"), dtype=keys.pop("dtype"))
        self._anchors = keys.pop("anchors", [])
        keys["notes"] = [*keys.get("notes", ()), *_usage_notes(self._tasks)]
        # Its weights were never hashed, so no other study may take its scores for its own.
        return Setup(identity=identity, model_key=digest(["version 1", self._old.name]), **keys)

    def _migrate_search(self, study: Study, setup: Setup, target: int) -> None:
        connection = self._connection
        written = {int(row[0]): row[1:] for row in execute(connection, _TRIALS, {"id": target})}
        by_trial = sorted(self._candidates, key=lambda row: (row.trial is None, row.trial or 0))
        late = [row.number for row in by_trial if row.number not in written]
        added = optuna_study.add_trials(connection, target, len(late)).items()
        trials: dict[int, Any] = written | {n: (*place, None) for n, place in zip(late, added)}
        found = {row.number: Candidate.model_validate_json(row.content) for row in by_trial}
        new = {trials[n][0]: (trials[n][1], Proposal(candidate=c)) for n, c in found.items()}
        insert_candidates(connection, study, new)
        described = [(trials[n][1], found[n]) for n in late]
        optuna_study.describe_trials(connection, parameters_of(study, ()), described)

        scores = self._store_scores(setup, found)
        assessed = self._assess(setup, by_trial, found, scores, trials)
        recorded = json.loads(execute(connection, _WINNER, {"id": target}).scalar() or "null")
        winner = next((r.number for r in by_trial if r.trial == recorded is not None), None)
        if self._old.settled and winner in assessed:
            # It won by a ranking that is gone. A third constraint keeps the others behind it.
            best = assessed[winner] = assessed[winner].model_copy(update={"constraints": (0, 0)})
            for number, each in assessed.items():
                if number != winner and each.probes == best.probes and each.value >= best.value:
                    assessed[number] = each.model_copy(
                        update={"constraints": (*each.constraints, 1)}
                    )
        self._store_tasks(study, setup, assessed, {n: place[0] for n, place in trials.items()})

        entries = read_entries(connection, study)
        write_trials(connection, study.name, [entry.report for entry in entries])
        if self._old.settled and all(entry.state != "running" for entry in entries):
            by_number = {(trials[n][0], inputs): log_p for (n, inputs), log_p in scores.items()}
            won = trials[winner][0] if winner in assessed else None
            store_conclusion(connection, study, entries, by_number, won, self._anchors)

    def _store_scores(
        self, setup: Setup, found: dict[int, Candidate]
    ) -> dict[tuple[int, str], Array]:
        """Each candidate's scores so far on the probes, and on each set of evaluation rows."""
        keys = {row.inputs: row_keys(row.rows) for row in self._evaluations}
        keys["probes"] = row_keys(setup.inputs(self._plan))
        scores: dict[tuple[int, str], Array] = {}
        blocks, nothing = [], np.empty((0, len(self._plan.classes)))
        for task in sorted((t for t in self._tasks if t.scores), key=lambda task: task.start):
            log_p = np.frombuffer(task.scores, "<f4").reshape(-1, len(self._plan.classes))
            block = Observation.exact(log_p).block(keys[task.inputs][task.start : task.stop])
            place = scores_key(setup.model_key, self._plan.prompt(found[task.number]))
            blocks.append({"key": place, "data": pack(block)})
            before = scores.get((task.number, task.inputs), nothing)
            if task.start == len(before):
                scores[task.number, task.inputs] = np.concatenate([before, log_p])
        if blocks:
            self._connection.execute(schema.observations.insert(), blocks)
        return scores

    def _assess(
        self,
        setup: Setup,
        rows: Sequence[Any],
        found: dict[int, Candidate],
        scores: dict[tuple[int, str], Array],
        trials: dict[int, Any],
    ) -> dict[int, Assessment]:
        """Those whose last round is over. The next run assesses the others from their scores."""
        plain = without_plugins(self._plan)
        selector, assessed = Selector(plain, setup), {}
        for row in rows:
            log_p, value = scores.get((row.number, "probes"), ()), trials[row.number][2]
            if row.stop and len(log_p) >= row.stop and (value is not None or plain == self._plan):
                seen = Observation.exact(np.asarray(log_p)[: row.stop])
                own = selector.assess(seen, found[row.number].words)
                assessed[row.number] = own.model_copy(
                    update={"value": own.value if value is None else value}
                )
        return assessed

    def _store_tasks(
        self, study: Study, setup: Setup, assessed: dict[int, Assessment], numbers: dict[int, int]
    ) -> None:
        rows, first = [], self._plan.first_probe
        for task in self._tasks:
            own = {"number": numbers.get(task.number), "inputs": "", "result": None}
            if task.inputs not in ("setup", "probes"):
                rows.append(_task(task, EVALUATE) | own | {"inputs": task.inputs})
            elif task.inputs == "probes":
                found, probes = assessed.get(task.number), task.stop - first
                last = found if found and found.probes == probes else None
                if last or (task.state == "failed" and not found):
                    result = last and last.model_dump_json()
                    span = {"start": 0, "stop": probes, "result": result}
                    rows.append(_task(task, SEARCH) | own | span)
        self._insert(schema.tasks, rows)
        for number, found in assessed.items():
            if found.probes < len(setup.probes):
                mine = schema.candidates.update().filter_by(study=study.id, number=numbers[number])
                self._connection.execute(mine.values(pruned_at=found.probes))

    def _insert(self, table: Any, rows: list[dict[str, Any]]) -> None:
        if rows:
            self._connection.execute(table.insert(), [row | {"study": self._id} for row in rows])


def _task(old: Any, kind: str) -> dict[str, Any]:
    kept = ("number", "start", "stop", "state", "errors", "error", "usage", "finished")
    return {key: getattr(old, key) for key in kept} | {"kind": kind}


def _usage_notes(tasks: Sequence[Any]) -> list[str]:
    """Version 1 counted shortened inputs and bounded labels, and did not mark them."""
    used = [task.usage for task in tasks if task.usage]
    notes = {
        "shortened": "Some inputs were shortened to fit the model's window.",
        "bounded_labels": "Some of the server's label probabilities are only upper bounds.",
    }
    return [note for count, note in notes.items() if any(each.get(count) for each in used)]
