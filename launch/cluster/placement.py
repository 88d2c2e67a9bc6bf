"""Where this process stands in its job, and its share of the machine's GPUs and cores."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from promptsweep.launch.models import is_local, load_model
from promptsweep.search.models.base import Model
from promptsweep.search.models.settings import ModelSettings

_THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")


@dataclass(frozen=True)
class Placement:
    rank: int
    size: int  # processes in the job
    local_rank: int
    threads: int

    def environment(self) -> dict[str, str]:
        """Libraries read these when they are imported. A lower limit that is already set stays."""
        given = os.environ.get(_THREADS[0], "")
        threads = min(self.threads, int(given)) if given.isdecimal() else self.threads
        return dict.fromkeys(_THREADS, str(threads)) | {"LOCAL_RANK": str(self.local_rank)}

    def device(self) -> str:
        import torch

        if not torch.cuda.is_available():
            return "mps" if torch.backends.mps.is_available() else "cpu"
        # A scheduler may show each process only its own GPU.
        index = self.local_rank % torch.cuda.device_count()
        torch.cuda.set_device(index)
        return f"cuda:{index}"

    def load(self, settings: ModelSettings) -> Model:
        return load_model(settings, self.device() if is_local(settings) else None)


def from_launcher() -> Placement | None:
    """This process's place under torchrun, deepspeed or srun, if one of them started several."""
    env = os.environ
    if {"RANK", "WORLD_SIZE", "LOCAL_RANK"} <= set(env):
        here = env.get("LOCAL_WORLD_SIZE") or env.get("LOCAL_SIZE") or env["WORLD_SIZE"]
        numbers = env["RANK"], env["WORLD_SIZE"], env["LOCAL_RANK"], str(share_of_cores(int(here)))
    elif "SLURM_STEP_NUM_TASKS" in env:  # a batch script has the other variables too
        threads = env.get("SLURM_CPUS_PER_TASK", "1")
        numbers = env["SLURM_PROCID"], env["SLURM_STEP_NUM_TASKS"], env["SLURM_LOCALID"], threads
    else:
        return None
    place = Placement(*map(int, numbers))
    return place if place.size > 1 else None


def share_of_cores(processes: int) -> int:
    return max(1, usable_cores() // processes)


def usable_cores() -> int:
    """Physical cores, within this process's affinity and its container's quota."""
    import psutil

    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    with contextlib.suppress(OSError, ValueError):  # the quota is "max" when there is none
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        limits.append(quota // period)
    return max(1, int(min(limits)))
