"""A study's candidates with their rounds, and the trials that show them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import sqlalchemy as sql
from sqlalchemy import Connection

from promptsweep.search.observer import scores_key
from promptsweep.search.selection.entries import Entry, Proposal, ranked
from promptsweep.search.selection.selector import Assessment
from promptsweep.search.space.axes import Space
from promptsweep.search.space.parameters import Parameters
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import SEARCH, candidates, tasks
from promptsweep.storage.optuna import study as optuna_study
from promptsweep.storage.optuna.trials import Report, write_trials
from promptsweep.storage.studies import Study


@dataclass(frozen=True)
class StoredEntry(Entry):
    scores_key: str = ""
    trial_id: int = 0
    worker: str | None = None
    started: float | None = None
    ends: tuple[float, ...] = ()  # when each round ended, and then when it failed

    @property
    def report(self) -> Report:
        rounds = [r for r in self.rounds if r.probes <= (self.pruned_at or r.probes)]
        ends = self.ends if self.state == "failed" else self.ends[: len(rounds)]
        error = self.error if self.state == "failed" else None
        times = self.started, max(ends, default=None)
        return Report(self.trial_id, self.number, self.state, rounds, error, self.worker, *times)


def read_entries(source: Database | Connection, study: Study) -> list[StoredEntry]:
    own = (tasks.c.study == study.id) & (tasks.c.kind == SEARCH) & (tasks.c.inputs == "")
    query = (
        sql.select(
            candidates, *tasks.c["state", "result", "error", "worker", "started", "finished"]
        )
        .outerjoin(tasks, own & (tasks.c.number == candidates.c.number))
        .where(candidates.c.study == study.id)
        .order_by(candidates.c.number, tasks.c.stop)
    )
    found = source.rows(query) if isinstance(source, Database) else source.execute(query)
    entries, probes = [], len(study.setup.probes) if study.setup else 0
    for number, group in groupby(found, lambda row: row.number):
        rows = list(group)
        rounds = tuple(Assessment.model_validate_json(row.result) for row in rows if row.result)
        entries.append(
            StoredEntry(
                number,
                Proposal.model_validate_json(rows[0].proposal),
                rounds,
                finished=bool(rounds) and rounds[-1].probes == probes,
                pruned_at=rows[0].pruned_at,
                error=next((row.error for row in rows if row.state == "failed"), None),
                scores_key=rows[0].scores_key,
                trial_id=rows[0].trial_id,
                worker=rows[-1].worker,
                started=rows[0].started,
                ends=tuple(row.finished for row in rows if row.finished),
            )
        )
    return entries


def parameters_of(study: Study, proposals: Sequence[Proposal]) -> Parameters:
    assert study.setup
    enqueued = [proposal.candidate for proposal in proposals if proposal.enqueued]
    return Parameters(Space(study.plan, study.setup), enqueued)


def insert_candidates(
    connection: Connection, study: Study, new: Mapping[int, tuple[int, Proposal]]
) -> None:
    """``new`` gives each number its trial's id and its proposal."""
    assert study.setup
    rows = [
        {
            "study": study.id,
            "number": number,
            "trial_id": trial_id,
            "proposal": proposal.model_dump_json(exclude_defaults=True),
            "scores_key": scores_key(study.setup.model_key, study.plan.prompt(proposal.candidate)),
        }
        for number, (trial_id, proposal) in new.items()
    ]
    if rows:
        connection.execute(candidates.insert(), rows)


def ensure_trials(connection: Connection, study: Study) -> int:
    """The Optuna study's id. If it was deleted, it is written again from our own tables."""
    if (target := optuna_study.find(connection, study.name, lock=True)) is not None:
        return target
    target = optuna_study.create(connection, study.name, study.plan)
    if not (entries := read_entries(connection, study)):
        return target
    ids = optuna_study.add_trials(connection, target, entries[-1].number + 1)
    update = candidates.update().filter_by(study=study.id, number=sql.bindparam("which"))
    connection.execute(update, [{"which": e.number, "trial_id": ids[e.number]} for e in entries])
    parameters = parameters_of(study, [entry.proposal for entry in entries])
    described = [(ids[entry.number], entry.candidate) for entry in entries]
    optuna_study.describe_trials(connection, parameters, described)
    reports = {n: Report(id_, n, "failed", error="It was no candidate.") for n, id_ in ids.items()}
    reports |= {e.number: e.report._replace(trial_id=ids[e.number]) for e in entries}
    write_trials(connection, study.name, list(reports.values()))
    return target


def winner_reports(entries: Sequence[StoredEntry]) -> list[Report]:
    """The changes that make Optuna's best trial the winner in the two cases where it may not be.

    Optuna has no best trial if every one breaks a constraint, and it breaks ties in no set order.
    """
    finishers = [entry for entry in ranked(entries) if entry.state == "complete"]
    reports = []
    for entry in finishers:
        last, best = entry.rounds[-1], finishers[0].rounds[-1]
        if last.merit[0] == 0 and last.merit != best.merit:
            continue
        if last.merit[0] == best.merit[0]:
            met = tuple(min(0.0, each) for each in last.constraints)
            last = last.model_copy(update={"constraints": met})
        if entry is finishers[0] and any(e.rounds[-1].merit == best.merit for e in finishers[1:2]):
            nudged = math.nextafter(last.value or 1e-300, math.inf)
            last = last.model_copy(update={"value": nudged})
        reports.append(entry.report._replace(rounds=[*entry.rounds[:-1], last]))
    return reports
