"""The functions that run studies, behind both the public names and the commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from promptsweep.launch import submit as submitting
from promptsweep.launch.callbacks import Callback
from promptsweep.launch.exports import named_backends
from promptsweep.launch.models import Loader, ModelCache, adopt_model, study_model
from promptsweep.launch.run import run_studies
from promptsweep.search.data.sources import as_source
from promptsweep.search.errors import InputError
from promptsweep.search.spec.keys import Spec
from promptsweep.search.spec.labelled_rows import read_evaluation
from promptsweep.search.spec.yaml_file import read_specs
from promptsweep.storage import studies
from promptsweep.storage.database.connection import Database
from promptsweep.storage.queue.presence import check_host

if TYPE_CHECKING:
    from promptsweep.analysis.results import Results

Storage = str | Path | None


def sweep(
    spec: str | Path | Spec,
    storage: Storage = None,
    *,
    workers: int | None = None,
    model: Any = None,
    tokenizer: Any = None,
    callbacks: Sequence[Callback] = (),
) -> "Results":
    """Start or resume a study. ``model`` is a loaded model to use in place of the spec's."""
    specs = _specs(spec)
    if len(specs) > 1:
        raise InputError(f"{spec} describes {len(specs)} studies. Use sweep_suite for it.")
    return sweep_suite(
        specs, storage, workers=workers, model=model, tokenizer=tokenizer, callbacks=callbacks
    )[0]


def sweep_suite(
    specs: str | Path | Spec | Sequence[Spec],
    storage: Storage = None,
    *,
    workers: int | None = None,
    model: Any = None,
    tokenizer: Any = None,
    callbacks: Sequence[Callback] = (),
) -> "list[Results]":
    """Start or resume several studies, loading each model once."""
    specs, load = _specs(specs), _loader(model, tokenizer)
    if load and len({spec.model for spec in specs}) > 1:
        raise InputError("These studies use several models, so `model=` cannot stand for them.")
    db, names = submit(specs, storage)
    if load:
        # A finished study asks no model, so it would not notice that this is another one.
        for study in (studies.get_study(db, name) for name in names):
            study_model(study.name, study.plan, study.setup, ModelCache(load))
    run_studies(db, names, workers, load, callbacks)
    return [_results(db, spec.name) for spec in specs]


def submit(
    specs: str | Path | Spec | Sequence[Spec], storage: Storage = None
) -> tuple[Database, list[str]]:
    specs = _specs(specs)
    planned = submitting.plan_studies(specs)
    named_backends.update(spec.backend for spec in specs if spec.backend)
    db = Database(storage, create=True)
    return db, submitting.submit(db, planned)


def evaluate(
    data: Any,
    storage: Storage = None,
    study: str | None = None,
    *,
    workers: int | None = None,
    model: Any = None,
    tokenizer: Any = None,
) -> "Results":
    """Measure a study's classifier and candidates on labelled ``data``. The ranking stays."""
    db, names = submit_evaluation(data, storage, study)
    run_studies(db, names, workers, _loader(model, tokenizer))
    return _results(db, names[0])


def submit_evaluation(data: Any, storage: Storage, name: str | None) -> tuple[Database, list[str]]:
    db = Database(storage)
    check_host(db)
    study = studies.get_study(db, studies.only_name(db, name))
    rows = read_evaluation(as_source(data), study.plan)
    found = list(filter(None, [study, studies.find_study(db, study.name + studies.SPLIT_SUFFIX)]))
    for each in found:
        studies.set_evaluation(db, each, *rows)
    return db, [each.name for each in found]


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
