"""Moves a study on once its tasks are over: from the search to the fit, and to the evaluation.

No process is special. Whichever worker finds the queue empty does this.
"""

import logging
import time
from collections.abc import Sequence
from typing import Any

from promptsweep.search.errors import InputError
from promptsweep.search.observer import CHUNK
from promptsweep.search.selection.entries import Proposal
from promptsweep.search.selection.schedule import enqueued_work, next_step
from promptsweep.storage.candidates import StoredEntry, parameters_of, read_entries
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import DELIVER, EVALUATE, FIT, REST, SEARCH
from promptsweep.storage.optuna.study import enqueued_trials
from promptsweep.storage.optuna.trials import Report
from promptsweep.storage.queue.steps import Position, StepWriter, Work, queued_work, read_position
from promptsweep.storage.studies import Study, get_study, read_evaluation, task_error

logger = logging.getLogger(__name__)

type Enqueued = Sequence[tuple[int, int, dict[str, Any]]]


def advance(db: Database, study: Study, *, patience: float = 0) -> bool:
    """Queue the next work if it is due, and say whether the study has open tasks.

    A step reads every candidate. Idle workers leave it to the one that ended the last task, for
    ``patience`` seconds, so that they do not all compute it.
    """
    end = time.monotonic() + patience
    while not (position := read_position(db, study)).busy:
        if not position.settled and time.monotonic() < end:
            time.sleep(0.1)
            continue
        enqueued = enqueued_trials(db, study.name)
        if position.settled and not enqueued:
            return False
        study = study if study.setup else get_study(db, study.name)
        if study.setup is None:  # making it failed
            return False
        _step(db, study, position, enqueued)
    return True


def _step(db: Database, study: Study, position: Position, enqueued: Enqueued) -> None:
    assert study.setup
    entries = read_entries(db, study)
    writer = StepWriter(db, study, entries, position.step)
    if enqueued:
        writer.adopt(*_as_candidates(study, enqueued))
    elif not position.searched:
        step = next_step(study.plan, study.setup, entries)
        if step.new:
            writer.propose(step.new)
        else:
            writer.queue(_search(entries, step.work), step.pruned, searched=not step.work)
    elif work := (
        _search(entries, enqueued_work(study.setup, entries))
        or _fit(db, study, entries)
        or _evaluation(db, study, entries)
    ):
        writer.queue(work)
    else:
        writer.settle()


def _as_candidates(
    study: Study, enqueued: Enqueued
) -> tuple[dict[int, tuple[int, Proposal]], list[Report]]:
    """The trials that describe a candidate, and a failure for each that does not."""
    parameters, adopted, refused = parameters_of(study, ()), {}, []
    for number, trial_id, params in enqueued:
        try:
            proposal = Proposal(candidate=parameters.candidate(params), enqueued=True)
            adopted[number] = trial_id, proposal
        except InputError as error:
            logger.warning("The enqueued trial %d has failed. %s", number, error)
            refused.append(Report(trial_id, number, "failed", error=str(error)))
    return adopted, refused


def _search(entries: Sequence[StoredEntry], probes: dict[int, int]) -> list[Work]:
    return [
        Work(
            SEARCH,
            "",
            entry.number,
            max((r.probes for r in entry.rounds if r.probes < stop), default=0),
            stop,
        )
        for entry in entries
        if (stop := probes.get(entry.number))
    ]


def _fit(db: Database, study: Study, entries: Sequence[StoredEntry]) -> list[Work]:
    due = any(entry.state == "complete" for entry in entries) and not queued_work(db, study, [FIT])
    return [Work(FIT)] * due


def _evaluation(db: Database, study: Study, entries: Sequence[StoredEntry]) -> list[Work]:
    if not (study.setup and (evaluation := read_evaluation(db, study))):
        return []
    size, probes = len(evaluation.rows), len(study.setup.probes)
    spans = [(start, min(size, start + CHUNK)) for start in range(0, size, CHUNK)]
    fitted = any(e.state == "complete" for e in entries) and not task_error(db, study, FIT)
    work = [Work(DELIVER, evaluation.inputs, 0, *span) for span in spans if fitted]
    for entry in entries:  # a candidate's tasks are neighbours, so that they share its opening
        if entry.state == "pruned" and fitted:
            work.append(Work(REST, "", entry.number, entry.pruned_at or 0, probes))
        if entry.state != "failed":
            work += [Work(EVALUATE, evaluation.inputs, entry.number, *span) for span in spans]
    queued = queued_work(db, study, (DELIVER, REST, EVALUATE))
    return [each for each in work if each not in queued]
