"""Writes candidates as Optuna's trials, in the transactions that change the candidates.

Optuna's storage commits each call on its own, at some 60 statements a trial, so a crash could part
a trial from its result. These statements go to its tables directly. pyproject.toml bounds Optuna's
version, `check_schema` refuses other tables, and the tests read it all back through Optuna.
"""

import json
import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from promptsweep.search.selection.selector import Assessment

_STATES = {"complete": "COMPLETE", "pruned": "PRUNED", "running": "RUNNING", "failed": "FAIL"}
# SQLite reuses the ids of deleted trials, so an id alone could name a trial of another study.
_OURS = (
    "trial_id = :id AND number = :number "
    "AND study_id = (SELECT study_id FROM studies WHERE study_name = :study)"
)


class Report(NamedTuple):
    """What has become of one trial."""

    trial_id: int
    number: int
    state: str
    rounds: Sequence[Assessment] = ()  # the trial's value is the last one's
    error: str | None = None
    worker: str | None = None
    started: float | None = None  # in seconds, by the database's clock
    finished: float | None = None


def start_trial(connection: Connection, study: str, report: Report) -> None:
    """Show a waiting or retried trial as running."""
    statement = (
        "UPDATE trials SET state = 'RUNNING', datetime_complete = NULL, "
        "datetime_start = coalesce(datetime_start, :started) "
        f"WHERE {_OURS} AND state IN ('WAITING', 'FAIL')"
    )
    if execute(connection, statement, _keys(study, report)).rowcount:
        set_attributes(connection, "user", [(report.trial_id, "worker", report.worker)])


def write_trials(
    connection: Connection, study: str, reports: Sequence[Report], *, replace: bool = False
) -> None:
    """``replace`` first removes what was reported before, which a retry can make untrue."""
    statement = (
        "UPDATE trials SET state = :state, datetime_complete = :finished, "
        f"datetime_start = coalesce(datetime_start, :started) WHERE {_OURS}"
    )
    ours = [r for r in reports if execute(connection, statement, _keys(study, r)).rowcount]
    if replace:
        ids = [{"id": report.trial_id} for report in ours]
        for table in ("trial_values", "trial_intermediate_values"):
            execute_many(connection, f"DELETE FROM {table} WHERE trial_id = :id", ids)
        stale = "DELETE FROM trial_user_attributes WHERE trial_id = :id AND key = 'error'"
        execute_many(connection, stale, ids)
    execute_many(
        connection,
        "INSERT INTO trial_intermediate_values (trial_id, step, intermediate_value, "
        "intermediate_value_type) VALUES (:id, :step, :value, :type) ON CONFLICT DO NOTHING",
        [_value(report, each) for report in ours for each in report.rounds],
    )
    ended = [r for r in ours if r.state in ("complete", "pruned")]
    execute_many(
        connection,
        "INSERT INTO trial_values (trial_id, objective, value, value_type) "
        "VALUES (:id, 0, :value, :type) ON CONFLICT DO NOTHING",
        [_value(report, report.rounds[-1]) for report in ended],
    )
    attributes = [(r.trial_id, *pair) for r in ours for pair in _attributes(r).items()]
    set_attributes(connection, "user", attributes)
    # One list, not a key for each: that is the form that optuna-dashboard shows.
    constraints = [(r.trial_id, "constraints", r.rounds[-1].constraints) for r in ended]
    set_attributes(connection, "system", constraints)


def set_attributes(
    connection: Connection, kind: str, found: Sequence[tuple[int, str, object]], of: str = "trial"
) -> None:
    """``found`` holds the id of a trial or a study, a key and a value."""
    execute_many(
        connection,
        f"INSERT INTO {of}_{kind}_attributes ({of}_id, key, value_json) VALUES (:id, :key, :json) "
        f"ON CONFLICT ({of}_id, key) DO UPDATE SET value_json = excluded.value_json",
        [{"id": owner, "key": key, "json": json.dumps(value)} for owner, key, value in found],
    )


def execute(
    connection: Connection, statement: str, keys: Any
) -> sql.CursorResult[*tuple[Any, ...]]:
    return connection.execute(sql.text(statement), keys)


def execute_many(connection: Connection, statement: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        execute(connection, statement, rows)


def _attributes(report: Report) -> dict[str, object]:
    names = {"probes", "global_entropy", "local_entropy", "label_mass"}
    found = report.rounds[-1].model_dump(include=names) if report.rounds else {}
    found |= {"worker": report.worker, "error": report.error}
    return {key: value for key, value in found.items() if value is not None}


def _keys(study: str, report: Report) -> dict[str, object]:
    waiting = report.state == "running" and report.started is None
    return {
        "study": study,
        "id": report.trial_id,
        "number": report.number,
        "state": "WAITING" if waiting else _STATES[report.state],
        "started": _time(report.started or report.finished),
        "finished": None if report.state == "running" else _time(report.finished),
    }


def _value(report: Report, found: Assessment) -> dict[str, object]:
    finite = math.isfinite(found.value)
    value, kind = (found.value, "FINITE") if finite else (None, "INF_NEG")
    return {"id": report.trial_id, "step": found.probes, "value": value, "type": kind}


def _time(seconds: float | None) -> str | None:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S.%f}" if seconds else None
