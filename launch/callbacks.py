"""Optuna's callbacks: each is called in the caller's process, once for each trial that ends."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from promptsweep.storage.database.connection import Database
from promptsweep.storage.optuna.study import ended_trials, load_study

if TYPE_CHECKING:
    import optuna

type Callback = Callable[["optuna.Study", "optuna.trial.FrozenTrial"], object]


class StopRequested(BaseException):
    """Not an Exception, which the executor would record as the failure of a task."""


class Callbacks:
    def __init__(self, db: Database, names: Sequence[str], callbacks: Sequence[Callback]) -> None:
        self._db, self._callbacks, self._stopping = db, callbacks, False
        self._storage = db.optuna_storage()
        self._studies = {name: load_study(db, name) for name in names}
        self._told = {trial for name in names for trial in ended_trials(db, name)}
        for study in self._studies.values():
            # Optuna's own `stop` works only inside `optimize`.
            study.stop = self._stop  # type: ignore[method-assign]

    def __call__(self) -> None:
        """Raises `StopRequested` once a callback has called ``study.stop()``."""
        for name, study in self._studies.items():
            for trial_id in ended_trials(self._db, name):
                if trial_id not in self._told:
                    self._told.add(trial_id)
                    trial = self._storage.get_trial(trial_id)
                    for callback in self._callbacks:
                        callback(study, trial)
        if self._stopping:
            raise StopRequested

    def _stop(self) -> None:
        self._stopping = True
