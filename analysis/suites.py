"""Many studies at once: opening them, and stacking what an analysis finds in each."""

import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import pandas as pd

from promptsweep.analysis.results import Results
from promptsweep.analysis.setups import setup_names
from promptsweep.search.errors import InputError, StorageError
from promptsweep.storage.database.connection import Database
from promptsweep.storage.studies import Study, get_study, matching_names

logger = logging.getLogger(__name__)

Studies = Results | Iterable[Results]

# The studies that agree on these differ only in their seed, so they may be averaged.
CELL = ["setup", "task", "model", "shots"]


class Suite(list[Results]):
    """Studies, and beside them those with no results yet, so that a table can say so."""

    def __init__(self, db: Database, studies: list[Study]) -> None:
        super().__init__(Results(db, study.name) for study in studies if study.setup)
        self.db, self.unstarted = db, [study for study in studies if not study.setup]


def load_all(storage: str | Path | None = None, study: str | Sequence[str] | None = None) -> Suite:
    """Open every study in the database, or those of the suite or suites named."""
    db = Database(storage)
    wanted: Sequence[str | None] = [study] if isinstance(study, str) else [*(study or ())] or [None]
    names = dict.fromkeys(name for each in wanted for name in matching_names(db, each))
    found = [get_study(db, name) for name in names]
    return Suite(db, [each for each in found if each.plan.role == "search"])


def as_list(studies: Studies) -> list[Results]:
    """Without the companions of the split-training-set baseline, which only feed its row."""
    given = list(studies) if isinstance(studies, Iterable) else [studies]
    if not all(isinstance(results, Results) for results in given):
        raise InputError("Give Results, or a list of them from promptsweep.load_all.")
    return [results for results in given if results.snapshot.plan.role == "search"]


def is_unfinished(results: Results) -> bool:
    """Whether a candidate was still to be scored or evaluated when the study was read."""
    return any(
        record.state == "running"
        or (
            results.snapshot.evaluation is not None
            and record.evaluated is None
            and not record.error
        )
        for record in results.snapshot.records
    )


def gather(
    studies: Studies, analyse: Callable[[Results], pd.DataFrame], *, evaluated: bool = True
) -> pd.DataFrame:
    """``analyse`` of each study that has the data, with columns that say which study it is."""
    given = as_list(studies)
    usable = [results for results in given if results.snapshot.finishers]
    if not usable:
        raise StorageError("No candidate of these studies has finished. Run the spec to resume.")
    if evaluated and not (usable := [results for results in usable if results.evaluated]):
        raise not_evaluated()
    # As in the table, half of a study is not averaged with whole ones.
    usable = [results for results in usable if not is_unfinished(results)] or usable
    if left_out := [results.name for results in given if results not in usable]:
        logger.warning("Left out, as unfinished or not evaluated: %s", ", ".join(left_out))
    frames = []
    for results, setup in zip(
        usable, setup_names([(r.snapshot.db, r.snapshot.study) for r in usable])
    ):
        plan, frame = results.snapshot.plan, analyse(results)
        shown = plan.examples_shown
        keys = {
            "study": results.name,
            "setup": setup,
            "task": plan.task,
            "model": plan.settings.model,
            "shots": plan.settings.shots_per_class or shown / len(plan.classes),
            "seed": plan.settings.seed,
        }
        frames.append(frame.assign(**keys)[[*keys, *frame.columns]])
    return pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)


def over_seeds(frame: pd.DataFrame, keys: list[str], values: list[str]) -> pd.DataFrame:
    """The mean of ``values`` for each cell and each value of ``keys``."""
    groups = frame.groupby([*CELL, *keys], sort=False)
    return pd.concat(
        [groups.seed.nunique().rename("seeds"), groups[values].mean()], axis=1
    ).reset_index()


def not_evaluated() -> StorageError:
    return StorageError(
        "This needs accuracies, and no study has been evaluated. "
        "Run `promptsweep evaluate --data FILE`, or give the spec `eval`."
    )
