"""Runs studies to their end: in this process, in several, or as one rank of a launcher's job."""

import contextlib
import os
from collections.abc import Sequence

from promptsweep.launch.callbacks import Callback, Callbacks, StopRequested
from promptsweep.launch.cluster.placement import from_launcher
from promptsweep.launch.coordinator import advance
from promptsweep.launch.models import Loader, is_local, load_model
from promptsweep.launch.worker.loop import Worker
from promptsweep.launch.worker.processes import run_local
from promptsweep.launch.worker.signals import unwinding_on_sigterm
from promptsweep.search.errors import InputError
from promptsweep.search.models.sharded import Sharding
from promptsweep.search.models.vllm.options import gpus_per_model
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import SETUP
from promptsweep.storage.queue.presence import check_host
from promptsweep.storage.studies import Study, get_study, task_error


def run_studies(
    db: Database,
    names: Sequence[str],
    workers: int | None = None,
    load: Loader | None = None,
    callbacks: Sequence[Callback] = (),
) -> None:
    """``load`` supplies the model, and keeps the work in this process."""
    if workers is not None and workers < 1:
        raise InputError(f"`workers` is {workers}. Give 1 or more.")
    if load and workers not in (None, 1):
        raise InputError("A loaded model cannot be shared between processes. Leave out `workers`.")
    if place := from_launcher():
        if workers not in (None, 1):
            raise InputError("The launcher already starts the workers. Leave out --workers.")
        os.environ.update(place.environment())
        load = load or place.load
    watch = Callbacks(db, names, callbacks) if callbacks else None
    with unwinding_on_sigterm(), contextlib.suppress(StopRequested):
        count = 1 if load or workers == 1 else _count(db, names, workers)
        if count > 1:
            run_local(db, names, count, watch)
        else:
            Worker(db, load or load_model, watch).run(names)
        if watch:
            watch()
    check_started(db, names)


def join(
    db: Database,
    names: Sequence[str],
    workers: int | None = None,
    shards: int = 1,
    sharding: Sharding = "auto",
) -> None:
    """Work on studies that were submitted elsewhere, with ``shards`` processes to a model."""
    for name in names:
        check_host(db, joining=name)
    if shards == 1:
        run_studies(db, names, workers)
        return
    place = from_launcher()
    if place is None or place.size % shards or workers not in (None, 1):
        raise InputError(
            f"--shards {shards} needs a launcher that starts a multiple of {shards} processes, "
            f"and no --workers: torchrun --nproc-per-node {shards} -m promptsweep worker ..."
        )
    os.environ.update(place.environment())
    from promptsweep.launch.cluster.replicas import run_replica  # imports torch

    if run_replica(place, shards, sharding, lambda load: Worker(db, load).run(names)):
        check_started(db, names)


def check_started(db: Database, names: Sequence[str]) -> None:
    """Raise the reason if no study got as far as its probing set."""
    errors = [task_error(db, get_study(db, name), SETUP) for name in names]
    if errors and all(errors):
        raise InputError(errors[0])


def _count(db: Database, names: Sequence[str], wanted: int | None) -> int:
    studies = [get_study(db, name) for name in names]
    if not (pending := [study for study in studies if advance(db, study)]):
        return 1
    if any(map(_names_the_script, pending)):
        if wanted:
            raise InputError("Other workers cannot import from `__main__`. Move that to a module.")
        return 1
    if wanted or not any(is_local(study.plan.settings.model_settings) for study in pending):
        return wanted or 1
    import torch

    each = max(gpus_per_model(study.plan.settings.model_settings) for study in pending)
    return max(1, torch.cuda.device_count() // each)


def _names_the_script(study: Study) -> bool:
    values = vars(study.plan.settings).values()
    return any(isinstance(value, str) and value.startswith("__main__:") for value in values)
