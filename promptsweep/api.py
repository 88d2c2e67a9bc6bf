"""The functions behind both the public names and the commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from promptsweep.launch import submit as prepare
from promptsweep.launch.coordinator import run_studies
from promptsweep.launch.models import Loader, ModelCache, adopt_model
from promptsweep.launch.predict import Predictor
from promptsweep.launch.worker.executor import checked_model
from promptsweep.search.data.readers import open_table
from promptsweep.search.data.sources import as_source
from promptsweep.search.errors import InputError
from promptsweep.search.export import Export
from promptsweep.search.spec.keys import Spec
from promptsweep.search.spec.make_plan import read_labelled
from promptsweep.search.spec.yaml_file import read_specs
from promptsweep.storage import studies
from promptsweep.storage.database.connection import Database
from promptsweep.storage.queue.presence import check_host

if TYPE_CHECKING:
    import pandas as pd

    from promptsweep.analysis.results import Results

Storage = str | Path | None

_PREDICTION_MODEL = ModelCache()  # kept, so that a service does not load it for every call


def sweep(
    spec: str | Path | Spec,
    storage: Storage = None,
    *,
    workers: int | None = None,
    model: Any = None,
    tokenizer: Any = None,
) -> "Results":
    """Start or resume a study. ``model`` is a loaded model to use in place of the spec's."""
    specs = _specs(spec)
    if len(specs) > 1:
        raise InputError(f"{spec} describes {len(specs)} studies. Use sweep_suite for it.")
    return sweep_suite(specs, storage, workers=workers, model=model, tokenizer=tokenizer)[0]


def sweep_suite(
    specs: str | Path | Spec | Sequence[Spec],
    storage: Storage = None,
    *,
    workers: int | None = None,
    model: Any = None,
    tokenizer: Any = None,
) -> "list[Results]":
    """Start or resume several studies, loading each model once."""
    specs, load = _specs(specs), _loader(model, tokenizer)
    if load and len({spec.model for spec in specs}) > 1:
        raise InputError("These studies use several models, so `model=` cannot stand for them.")
    db, names = submit(specs, storage)
    if load:
        # A finished study asks no model, so it would not notice that this is another one.
        for name in names:
            checked_model(studies.get_study(db, name), ModelCache(load))
    run_studies(db, names, workers, load)
    return [_results(db, spec.name) for spec in specs]


def submit(
    specs: str | Path | Spec | Sequence[Spec], storage: Storage = None
) -> tuple[Database, list[str]]:
    planned = prepare.plan_studies(_specs(specs))
    db = Database(storage, create=True)
    return db, prepare.submit(db, planned)


def evaluate(
    data: Any,
    storage: Storage = None,
    study: str | None = None,
    *,
    workers: int | None = None,
    model: Any = None,
    tokenizer: Any = None,
) -> "Results":
    """Measure every candidate's accuracy on labelled ``data``. The ranking does not change."""
    db, names = submit_evaluation(data, storage, study)
    run_studies(db, names, workers, _loader(model, tokenizer))
    return _results(db, names[0])


def submit_evaluation(data: Any, storage: Storage, name: str | None) -> tuple[Database, list[str]]:
    db = Database(storage)
    check_host(db)
    study = studies.get_study(db, studies.only_name(db, name))
    rows = read_labelled(as_source(data), study.plan)
    found = list(filter(None, [study, studies.find_study(db, study.name + studies.SPLIT_SUFFIX)]))
    for each in found:
        studies.set_evaluation(db, each, rows)
    return db, [each.name for each in found]


def predict(
    prompt: str | Path | Export, data: Any, *, model: Any = None, tokenizer: Any = None
) -> "pd.DataFrame":
    """The rows of ``data``, with a prediction and one probability for each class."""
    import pandas as pd

    export = prompt if isinstance(prompt, Export) else Export.load(prompt)
    predictor = Predictor(export, _loader(model, tokenizer) or _PREDICTION_MODEL)
    table = open_table(as_source(data), expect=predictor.fields)
    columns = predictor.columns(table)
    frame = pd.DataFrame(list(predictor.annotate(table)), columns=columns)
    if isinstance(data, pd.DataFrame) and len(frame) == len(data):
        added = columns[len(table.columns) :]
        frame = data.assign(**{name: frame[name].to_numpy() for name in added})
    frame.attrs["shortened"] = predictor.shortened
    return frame


def _specs(given: str | Path | Spec | Sequence[Spec]) -> list[Spec]:
    if isinstance(given, str | Path):
        return read_specs(given)
    specs = [given] if isinstance(given, Spec) else list(given)
    if not specs or not all(isinstance(spec, Spec) for spec in specs):
        raise InputError("Give the path of a spec file, or a promptsweep.Spec.")
    return specs


def _loader(model: Any, tokenizer: Any) -> Loader | None:
    if model is None:
        return None
    adopted = adopt_model(model, tokenizer)
    return lambda settings: adopted


def _results(db: Database, name: str) -> "Results":
    from promptsweep.analysis.results import Results

    return Results(db, name)
