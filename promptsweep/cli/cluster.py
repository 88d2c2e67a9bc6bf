"""Commands for studies that workers elsewhere carry out."""

from pathlib import Path
from typing import Annotated

from typer import Option

from promptsweep.cli import options
from promptsweep.search.models.sharded import Sharding

Shards = Annotated[int, Option(min=1, help="Processes that share one copy of a large model.")]
Method = Annotated[Sharding, Option(help="auto: tensor parallel where it works, else ZeRO-3.")]


def launcher_options(
    local_rank: Annotated[int | None, Option("--local_rank", "--local-rank", hidden=True)] = None,
) -> None:
    # The deepspeed launcher puts this before the command. It sets LOCAL_RANK too, which is read.
    pass


def submit(
    spec: options.SpecFile,
    storage: options.Storage = None,
    study: options.Study = None,
    retry_failed: options.RetryFailed = False,
    slurm: Annotated[int, Option(min=0, metavar="JOBS", help="Also queue Slurm jobs.")] = 0,
    gpus: Annotated[int, Option(min=0, help="For each job; 0 runs it on the CPU.")] = 1,
    minutes: Annotated[int, Option(min=1, help="A job is requeued after this long.")] = 240,
    shards: Shards = 1,
    sharding: Method = "auto",
    sbatch: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="For sbatch, such as partition=gpu.")
    ] = None,
    logs: Annotated[Path, Option(help="A folder that the nodes share.")] = Path("slurm-logs"),
) -> None:
    """Create the study, for workers to join."""
    from promptsweep import api
    from promptsweep.launch.cluster.slurm import Jobs, queue_jobs
    from promptsweep.launch.submit import retry_failed as queue_again
    from promptsweep.search.errors import InputError
    from promptsweep.search.spec.yaml_file import read_specs

    extra = dict(option.lstrip("-").partition("=")[::2] for option in sbatch or ())
    jobs = Jobs(slurm, gpus, minutes, shards, sharding, extra, logs)
    if not slurm and jobs != Jobs(0):
        raise InputError("These options describe Slurm jobs. Add --slurm with how many to queue.")
    db, names = api.submit(read_specs(spec, study), storage)
    if retry_failed:
        queue_again(db, names)
    print(f"Submitted to {db.name}:", *names, sep="\n  ")
    if slurm:
        print("Queued Slurm jobs", *queue_jobs(db, names, jobs), f"with logs in {logs}")


def worker(
    storage: options.Storage = None,
    study: options.Study = None,
    workers: options.Workers = None,
    shards: Shards = 1,
    sharding: Method = "auto",
) -> None:
    """Join a study, a suite, or every study in the database, until no work is left."""
    from promptsweep.launch.run import join
    from promptsweep.storage.database.connection import Database
    from promptsweep.storage.studies import matching_names

    db = Database(storage)
    join(db, matching_names(db, study), workers, shards, sharding)


def status(storage: options.Storage = None, study: options.Study = None) -> None:
    """Show how far the studies have come."""
    from promptsweep.cli import progress
    from promptsweep.storage.database.connection import Database
    from promptsweep.storage.studies import matching_names

    db = Database(storage)
    progress.show_status(db, matching_names(db, study))
