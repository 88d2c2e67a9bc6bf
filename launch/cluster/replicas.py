"""Splits a launcher's job into replicas of a sharded model. One rank of each is a worker."""

import os
import subprocess
from collections.abc import Callable
from datetime import timedelta

import torch
import torch.distributed as dist
from torch.distributed import PrefixStore, rendezvous  # type: ignore[attr-defined]

from promptsweep.launch.cluster.placement import Placement
from promptsweep.launch.models import Loader, is_local, load_model
from promptsweep.search.errors import ModelError
from promptsweep.search.models.base import Model
from promptsweep.search.models.settings import ModelSettings
from promptsweep.search.models.sharded import Sharding
from promptsweep.search.models.sharded.replica import Replica
from promptsweep.search.models.sharded.splitting import start_deepspeed

# Ranks wait for each other while they load, and the slowest may be downloading the model.
TIMEOUT = timedelta(hours=2)


def run_replica(
    place: Placement, shards: int, sharding: Sharding, work: Callable[[Loader], None]
) -> bool:
    """Call ``work`` if this rank leads its replica, and say whether it does."""
    device = torch.device(place.device().replace("mps", "cpu"))  # MPS has no collectives
    _form_group(place, shards, device)
    start_deepspeed(device)
    replica = Replica(device, sharding)

    def load(settings: ModelSettings) -> Model:
        if settings.backend == "vllm":
            raise ModelError("Drop --shards, and set tensor_parallel_size in backend_options.")
        return replica.load(settings) if is_local(settings) else load_model(settings)

    if place.rank % shards:
        replica.follow()
    else:
        work(load)
        replica.dismiss()
    return not place.rank % shards


def _form_group(place: Placement, shards: int, device: torch.device) -> None:
    """Each replica is a torch.distributed world of its own, so that none waits for another."""
    env = os.environ
    if "MASTER_ADDR" not in env:
        env["MASTER_ADDR"] = _first_slurm_host()
    job = 16 * int(env.get("SLURM_JOB_ID", 0)) + int(env.get("SLURM_STEP_ID", 0))
    env.setdefault("MASTER_PORT", str(20000 + job % 10000))
    store, _, _ = next(rendezvous("env://", place.rank, place.size))
    # torchrun keeps one store through its restarts.
    store = PrefixStore(f"promptsweep/{env.get('TORCHELASTIC_RESTART_COUNT', 0)}", store)
    number, rank = divmod(place.rank, shards)
    env.update(RANK=str(rank), WORLD_SIZE=str(shards), LOCAL_RANK=str(device.index or 0))
    dist.init_process_group(
        "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo",
        store=PrefixStore(str(number), store),
        rank=rank,
        world_size=shards,
        timeout=TIMEOUT,
    )
    # Rank 0 may be serving the store, and must not end before the others have connected.
    dist.all_reduce(torch.zeros(1, device=device))
    store.set(f"connected/{place.rank}", "")
    if place.rank == 0:
        store.wait([f"connected/{other}" for other in range(place.size)])


def _first_slurm_host() -> str:
    try:
        command = ["scontrol", "show", "hostnames", os.environ["SLURM_STEP_NODELIST"]]
        return subprocess.check_output(command, text=True).split()[0]
    except KeyError, OSError, subprocess.CalledProcessError:
        raise ModelError(
            "The ranks cannot find each other. Set MASTER_ADDR to rank 0's host."
        ) from None
