"""Stores the outcome and the classifier of a version 1 study whose search was over."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from promptsweep.search.calibration.class_mix import estimate_mix
from promptsweep.search.fitting import prompts_alone
from promptsweep.search.observations import Observation
from promptsweep.search.observer import CHUNK
from promptsweep.search.predictions import predicted, probabilities
from promptsweep.search.rivals import Answers
from promptsweep.search.selection.entries import ranked
from promptsweep.search.selection.objectives import centred, spread
from promptsweep.search.selection.outcome import Outcome
from promptsweep.search.selection.selector import Selector, answered, without_plugins
from promptsweep.search.selection.ties import CONTENDERS, ranking_intervals
from promptsweep.search.values import Array
from promptsweep.storage.candidates import StoredEntry, winner_reports
from promptsweep.storage.database.schema import DELIVER, FIT, evaluations, studies, tasks
from promptsweep.storage.optuna.trials import write_trials
from promptsweep.storage.studies import Study

LANDMARKS = 8  # the evenly spaced probes from which version 1 measured its anchors


def store_conclusion(
    connection: Connection,
    study: Study,
    entries: Sequence[StoredEntry],
    scores: Mapping[tuple[int, str], Array],
    winner: int | None,
    anchors: Sequence[dict[str, Any]],
) -> None:
    """``scores`` are by trial number, and by `probes` or the digest of evaluation rows."""
    plan, setup = study.plan, study.setup
    assert setup
    mine = studies.update().filter_by(id=study.id)
    connection.execute(mine.values(searched=True))
    finishers = [entry for entry in ranked(entries) if entry.state == "complete"]
    if not finishers or ":" in plan.settings.calibration:  # that is fitted by the next run
        return
    if winner is not None:
        finishers.sort(key=lambda entry: (entry.number != winner, -entry.rounds[-1].value))
    selector = Selector(without_plugins(plan), setup)
    seen = [Observation.exact(scores[entry.number, "probes"]) for entry in finishers[:CONTENDERS]]
    mix = selector.prior
    if selector.estimates_mix and anchors:
        mix = _class_mix([plan.split(each.log_p)[2] for each in seen], anchors)
    calibrations = {
        entry.number: fitted
        for entry in entries
        if (found := entry.assessment)
        and (
            fitted := selector.calibration(
                scores[entry.number, "probes"][: plan.first_probe + found.probes], mix
            )
        )
    }
    own_objective = ":" in plan.settings.objective
    outcome = Outcome(
        ranking=tuple(dict.fromkeys(entry.number for entry in [*finishers, *ranked(entries)])),
        class_mix=tuple(mix.tolist()),
        calibrations=calibrations,
        intervals=() if own_objective else ranking_intervals(plan, setup, finishers, seen),
    )
    best = finishers[0]
    calibration = calibrations.get(best.number)
    prompt = plan.prompt(best.candidate).model_copy(update={"calibration": calibration})
    classifier = prompts_alone(plan, setup, [prompt])
    texts = {"outcome": outcome.model_dump_json(), "classifier": classifier.model_dump_json()}
    connection.execute(mine.values(texts))
    done = tasks.insert().values(study=study.id, state="done")
    connection.execute(done.values(kind=FIT))
    write_trials(connection, study.name, winner_reports(entries), replace=True)

    measured = sql.select(evaluations.c.inputs, evaluations.c.labels).filter_by(study=study.id)
    for inputs, size in {key: len(labels) for key, labels in connection.execute(measured)}.items():
        log_p = scores.get((best.number, inputs), np.empty(0))
        for start in range(0, size, CHUNK) if len(log_p) == size else ():
            p = probabilities(log_p[start : start + CHUNK], calibration)
            answers = Answers(
                predictions={"delivered": predicted(p).tolist()},
                confidence=np.nan_to_num(p.max(1)).tolist(),
            )
            span = {"inputs": inputs, "start": start, "stop": start + len(p)}
            connection.execute(done.values(kind=DELIVER, result=answers.model_dump_json(), **span))
    unfinished = sql.exists().where(tasks.c.study == study.id, tasks.c.state == "open")
    queued = sql.exists().where(tasks.c.study == study.id, tasks.c.kind == DELIVER)
    connection.execute(mine.values(settled=~unfinished & (studies.c.evaluation.is_(None) | queued)))


def _class_mix(finishers: Sequence[Array], anchors: Sequence[dict[str, Any]]) -> Array:
    """An anchor is an example's scores less the landmarks' mean, in units of their spread."""
    whole = [answered(own) for own in finishers]
    alike = [own for own in whole if len(own) == len(whole[0])]
    points = np.mean([centred(own) / max(spread(own), 1e-9) for own in alike], axis=0)
    marks = points[len(points) * np.arange(LANDMARKS) // LANDMARKS]
    examples = marks.mean(0) + spread(marks) * np.array([each["place"] for each in anchors])
    labels = np.array([-1] * len(points) + [each["label"] for each in anchors])
    return estimate_mix([(1, np.concatenate([points, examples]))], labels, points.shape[1])
