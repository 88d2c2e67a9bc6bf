"""Creates, opens and deletes the Optuna study that mirrors one of ours."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import sqlalchemy as sql
from sqlalchemy import Connection

from promptsweep.search.errors import StorageError
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import FORMAT_VERSION, candidates, studies
from promptsweep.storage.studies import Study

if TYPE_CHECKING:
    import optuna

MARK = "promptsweep_format_version"
Change = Callable[[Connection], None]


class Mirror:
    def __init__(self, db: Database) -> None:
        self.db = db

    @cached_property
    def storage(self) -> "optuna.storages.RDBStorage":
        return self.db.patiently(self.db.optuna_storage)

    def disconnect(self) -> None:
        if "storage" in vars(self):
            self.storage.engine.dispose()

    def load(self, name: str) -> "optuna.Study":
        import optuna

        sampler = optuna.samplers.RandomSampler()
        return self.db.patiently(
            lambda: optuna.load_study(study_name=name, storage=self.storage, sampler=sampler)
        )

    def check_unused(self, name: str) -> None:
        """Refuse the name of another program's Optuna study."""
        with contextlib.suppress(KeyError):
            study = self.load(name)
            if MARK not in study.user_attrs and study.get_trials(deepcopy=False):
                raise StorageError(
                    f"{self.db.name} has an Optuna study {name!r} that promptsweep did not make. "
                    "Choose another `name`."
                )

    def open(self, study: Study) -> int:
        """The Optuna study's id. If it was deleted, it is made again and its trials are due."""
        return self.db.patiently(lambda: self._find(study.name) or self._create(study))

    def delete(self, name: str, alongside: Change = lambda _: None) -> None:
        def delete() -> None:
            target = self.storage.get_study_id_from_name(name)
            with self.joined_by(alongside, once=True):
                self.storage.delete_study(target)

        with contextlib.suppress(KeyError):
            self.db.patiently(delete)

    def clear(self, study: Study, alongside: Change) -> None:
        """Drop the trials, which Optuna cannot change once finished. Attributes and notes stay."""
        storage, old = self.storage, self.open(study)
        user, system = storage.get_study_user_attrs(old), storage.get_study_system_attrs(old)
        self.delete(study.name, alongside)
        new = self.open(study)
        for key, value in user.items():
            storage.set_study_user_attr(new, key, value)
        for key, value in system.items():
            storage.set_study_system_attr(new, key, value)

    @contextlib.contextmanager
    def joined_by(self, change: Change, *, once: bool = False) -> Iterator[None]:
        """Make ``change`` inside Optuna's own transaction, so that both happen or neither does."""

        def listener(_session: object, _transaction: object, connection: Connection) -> None:
            change(connection)

        sessions = self.storage.scoped_session.session_factory
        sql.event.listen(sessions, "after_begin", listener, once=once)
        try:
            yield
        finally:
            sql.event.remove(sessions, "after_begin", listener)

    def _find(self, name: str) -> int | None:
        try:
            found = self.storage.get_study_id_from_name(name)
            return found if MARK in self.storage.get_study_user_attrs(found) else None
        except KeyError:
            return None

    def _create(self, study: Study) -> int:
        import optuna

        def unpublish(connection: Connection) -> None:
            marked = candidates.update().filter_by(study=study.id, published=True)
            if connection.execute(marked.values(published=False)).rowcount:
                mine = studies.update().filter_by(id=study.id)
                connection.execute(mine.values(step=studies.c.step + 1))

        settings = study.plan.settings
        with _quiet():
            with (
                contextlib.suppress(optuna.exceptions.DuplicatedStudyError),
                self.joined_by(unpublish, once=True),
            ):
                self.storage.create_new_study([optuna.study.StudyDirection.MAXIMIZE], study.name)
            created = self.load(study.name)
            created.set_metric_names(["tuning score" if study.plan.tuning else settings.objective])
        created.set_user_attr("model", settings.model)
        created.set_user_attr(MARK, FORMAT_VERSION)
        return self.storage.get_study_id_from_name(study.name)


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    import optuna

    verbosity, experimental = optuna.logging.get_verbosity(), optuna.exceptions.ExperimentalWarning
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore", category=experimental):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
