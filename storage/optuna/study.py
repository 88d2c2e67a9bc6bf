"""The Optuna study: making it, adding trials to it, and finding those that the user enqueued."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sql
from sqlalchemy import Connection

from promptsweep.search.errors import StorageError
from promptsweep.search.plan import Candidate, Plan
from promptsweep.search.space.parameters import Parameters, describe
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import FORMAT_VERSION
from promptsweep.storage.optuna.trials import execute, execute_many, set_attributes

if TYPE_CHECKING:
    import optuna

MARK = "promptsweep_format_version"
SCHEMA = "v3.2.0.a"  # the revision of Optuna's tables that our statements are written for


def load_study(db: Database, name: str) -> optuna.Study:
    import optuna

    storage, sampler = db.with_retries(db.optuna_storage), optuna.samplers.RandomSampler()
    try:
        return db.with_retries(
            lambda: optuna.load_study(study_name=name, storage=storage, sampler=sampler)
        )
    except KeyError:
        raise StorageError(f"The Optuna study {name!r} was deleted. Run the spec again.") from None


def check_schema(db: Database) -> None:
    ((found,),) = db.rows(sql.text("SELECT version_num FROM alembic_version"))
    if found != SCHEMA:
        raise StorageError(
            f"Optuna's tables in {db.name} have the revision {found}, and this promptsweep writes "
            f"{SCHEMA}. If they are older, run `optuna storage upgrade`; else upgrade promptsweep."
        )


def find(connection: Connection, name: str, *, lock: bool = False) -> int | None:
    """The id of our Optuna study. Optuna takes the same lock to number a trial."""
    locking = " FOR UPDATE OF studies" * (lock and connection.dialect.name != "sqlite")
    query = (
        "SELECT study_id FROM studies JOIN study_user_attributes USING (study_id) "
        f"WHERE study_name = :name AND key = :mark{locking}"
    )
    found: int | None = execute(connection, query, {"name": name, "mark": MARK}).scalar()
    return found


def create(connection: Connection, name: str, plan: Plan) -> int:
    """An empty study of the same name is taken over, and one that has trials is refused."""
    new = "INSERT INTO studies (study_name) VALUES (:name) ON CONFLICT DO NOTHING"
    execute(connection, new, {"name": name})
    query = "SELECT study_id FROM studies WHERE study_name = :name"
    target: int = execute(connection, query, {"name": name}).scalar_one()
    if trial_count(connection, target):
        raise StorageError(
            f"The database has an Optuna study {name!r} that promptsweep did not make. "
            "Choose another `name`."
        )
    execute(connection, "DELETE FROM study_directions WHERE study_id = :id", {"id": target})
    direction = "(study_id, objective, direction) VALUES (:id, 0, 'MAXIMIZE')"
    execute(connection, f"INSERT INTO study_directions {direction}", {"id": target})
    label(connection, target, plan)
    return target


def label(connection: Connection, target: int, plan: Plan) -> None:
    metric = "tuning score" if plan.tuning else plan.settings.objective
    set_attributes(connection, "system", [(target, "study:metric_names", [metric])], "study")
    own = [(target, "model", plan.settings.model), (target, MARK, FORMAT_VERSION)]
    set_attributes(connection, "user", own, "study")


def trial_count(connection: Connection, target: int) -> int:
    query = "SELECT count(*) FROM trials WHERE study_id = :id"
    return int(execute(connection, query, {"id": target}).scalar_one())


def add_trials(connection: Connection, target: int, count: int) -> dict[int, int]:
    """Add waiting trials, and give each one's id by its number."""
    first = trial_count(connection, target)
    new = "INSERT INTO trials (study_id, number, state) VALUES (:id, :number, 'WAITING')"
    execute_many(connection, new, [{"id": target, "number": first + i} for i in range(count)])
    query = "SELECT number, trial_id FROM trials WHERE study_id = :id AND number >= :first"
    return dict(sorted(map(tuple, execute(connection, query, {"id": target, "first": first}))))


def describe_trials(
    connection: Connection, parameters: Parameters, trials: Sequence[tuple[int, Candidate]]
) -> None:
    """Give the trials with these ids their candidates' parameters."""
    distributions, texts = parameters.distributions(features=True), _as_json(parameters)
    rows, attributes = [], list[tuple[int, str, object]]()
    for trial_id, candidate in trials:
        params = parameters.of(candidate, features=True)
        for name, value in params.items():
            place = distributions[name].to_internal_repr(value)
            rows.append({"id": trial_id, "name": name, "place": place, "json": texts[name]})
        shown = describe(parameters.space.plan, candidate)["ordering"]
        attributes.append((trial_id, "examples", shown))
        if candidate.instruction and "instruction" not in params:
            attributes.append((trial_id, "instruction", candidate.instruction))
    execute_many(
        connection,
        "INSERT INTO trial_params (trial_id, param_name, param_value, distribution_json) "
        "VALUES (:id, :name, :place, :json) ON CONFLICT DO NOTHING",
        rows,
    )
    set_attributes(connection, "user", attributes)


def widen_choices(connection: Connection, target: int, parameters: Parameters) -> None:
    """Optuna wants one list of choices for all trials. New values come last, so places hold."""
    execute_many(
        connection,
        "UPDATE trial_params SET distribution_json = :json WHERE param_name = :name AND "
        "distribution_json <> :json AND trial_id IN (SELECT trial_id FROM trials "
        "WHERE study_id = :id)",
        [{"id": target, "name": name, "json": text} for name, text in _as_json(parameters).items()],
    )


def enqueued_trials(db: Database, name: str) -> list[tuple[int, int, dict[str, Any]]]:
    """The number, id and parameters of each that is still waiting and is no candidate yet."""
    query = sql.text(
        "SELECT t.number, t.trial_id, a.value_json FROM trials t JOIN studies s USING (study_id) "
        "JOIN trial_system_attributes a USING (trial_id) "
        "JOIN promptsweep_studies own ON own.name = s.study_name "
        "WHERE s.study_name = :name AND t.state = 'WAITING' AND a.key = 'fixed_params' "
        "AND NOT EXISTS (SELECT 1 FROM promptsweep_candidates c "
        "WHERE c.study = own.id AND c.number = t.number) ORDER BY t.number"
    )
    return [(n, id_, json.loads(text)) for n, id_, text in db.rows(query, {"name": name})]


def ended_trials(db: Database, name: str) -> list[int]:
    """Their ids, in the order in which they ended."""
    query = sql.text(
        "SELECT trial_id FROM trials JOIN studies USING (study_id) WHERE study_name = :name "
        "AND state IN ('COMPLETE', 'PRUNED', 'FAIL') ORDER BY datetime_complete, number"
    )
    return [row.trial_id for row in db.rows(query, {"name": name})]


def _as_json(parameters: Parameters) -> dict[str, str]:
    from optuna.distributions import distribution_to_json

    found = parameters.distributions(features=True)
    return {name: distribution_to_json(each) for name, each in found.items()}
