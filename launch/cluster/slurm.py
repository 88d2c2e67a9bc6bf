"""Queues workers as Slurm jobs that come back after pre-emption or their time limit."""

import contextlib
import os
import re
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from promptsweep.launch.cluster.resources import resources
from promptsweep.launch.run import join
from promptsweep.launch.worker.signals import Stopped
from promptsweep.search.errors import InputError, StorageError
from promptsweep.search.models.settings import ModelSettings
from promptsweep.search.models.sharded import Sharding
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.urls import STORAGE_VARIABLE, with_password
from promptsweep.storage.studies import get_study

MOST_TIMEOUTS = 100  # requeues at the time limit; those after pre-emption are not counted
SIGNAL_SECONDS = 2  # Slurm sends SIGTERM and the requeue signal together, in either order


@dataclass(frozen=True)
class Jobs:
    count: int
    gpus: int = 1  # in each job, with a process for each; 0 gives one process on the CPU
    minutes: int = 240
    shards: int = 1
    sharding: Sharding = "auto"
    sbatch: Mapping[str, str] = field(default_factory=dict)  # these override the rest
    folder: Path = Path("slurm-logs")

    def executor(self, models: Sequence[ModelSettings] = ()) -> Any:
        """Raises what is wrong with these settings or with this machine."""
        try:
            import submitit
        except ImportError:
            raise InputError(
                "Slurm jobs need submitit. Install promptsweep's `slurm` extra."
            ) from None
        for key, value in [*self.sbatch.items(), ("logs", str(self.folder))]:
            # Each becomes one line of a shell script.
            if not re.fullmatch(r"[\w-]+", key, re.ASCII) or not value.isprintable():
                raise InputError(
                    f"The Slurm option {f'{key}={value}'!r} must be KEY=VALUE on one line."
                )
        sbatch: dict[str, object] = {
            key.replace("-", "_"): value or True for key, value in self.sbatch.items()
        }
        if max(1, self.gpus) % self.shards and not {"nodes", "ntasks_per_node"} & set(sbatch):
            raise InputError(f"--shards {self.shards} needs --gpus to be a multiple of it.")
        try:
            executor = submitit.SlurmExecutor(self.folder, max_num_timeout=MOST_TIMEOUTS)
        except RuntimeError:
            raise InputError(
                "Slurm's commands are not on PATH. Submit from a login node."
            ) from None
        sbatch |= resources(models, self.gpus, sbatch)
        # Since Slurm 22.05, srun does not always inherit this from sbatch.
        cpus = [f"--cpus-per-task={sbatch['cpus_per_task']}"] if "cpus_per_task" in sbatch else []
        executor.update_parameters(
            job_name="promptsweep",
            time=self.minutes,
            ntasks_per_node=max(1, self.gpus),
            gpus_per_node=self.gpus or None,
            signal_delay_s=min(90, 30 * self.minutes),
            stderr_to_stdout=True,
            srun_args=cpus,
            additional_parameters={"requeue": True, "export": "ALL"} | sbatch,
        )
        return executor


def queue_jobs(db: Database, names: Sequence[str], jobs: Jobs) -> list[str]:
    """The jobs' ids."""
    if db.is_sqlite:
        raise StorageError(
            "Slurm jobs run on other hosts, where SQLite's locks do not hold. "
            "Use PostgreSQL: --storage postgresql://user@host/database."
        )
    executor = jobs.executor([get_study(db, name).plan.settings.model_settings for name in names])
    from submitit.core.utils import FailedJobError

    job = Job(tuple(names), jobs.shards, jobs.sharding)
    try:
        # The jobs inherit the URL, so that its password is in no script, pickle or log.
        with _variable(STORAGE_VARIABLE, with_password(db.url)):
            return [queued.job_id for queued in executor.submit_array([job] * jobs.count)]
    except (FailedJobError, OSError) as error:
        raise InputError(f"Slurm refused the jobs: {str(error).strip()}") from None


@dataclass(frozen=True)
class Job:
    """What submitit runs in each task. All its state is in the database."""

    names: tuple[str, ...]
    shards: int
    sharding: Sharding

    def __call__(self) -> None:
        from submitit import JobEnvironment

        # submitit ignores SIGTERM, and on its own signal requeues before any work is handed back.
        requeue_signal = signal.Signals[f"SIG{JobEnvironment.USR_SIG}"]
        requeue, received = signal.getsignal(requeue_signal), list[int]()

        def stop(number: int, _: object) -> None:
            received.append(number)
            if len(received) == 1:
                raise Stopped

        try:
            signal.signal(signal.SIGTERM, stop)
            signal.signal(requeue_signal, stop)
            join(Database(), self.names, 1, self.shards, self.sharding)
        except Stopped, Exception:  # a rank of a replica may fail before its own signal comes
            received.append(0)
            time.sleep(SIGNAL_SECONDS)
            if requeue_signal in received and callable(requeue):
                requeue(requeue_signal, None)  # it exits on rank 0
            elif not any(received):
                raise

    def checkpoint(self) -> Any:
        """submitit requeues a job at its time limit only if it has this method."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


@contextlib.contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    before, os.environ[name] = os.environ.get(name), value
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before
