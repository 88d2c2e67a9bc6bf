"""Workers under torchrun and deepspeed, and what they make of a launcher's variables."""

import sys
from importlib.util import find_spec

import pytest

from promptsweep import api
from promptsweep.launch import run
from promptsweep.launch.cluster import placement
from promptsweep.launch.cluster.placement import Placement, from_launcher
from promptsweep.search.errors import InputError
from tests.conftest import standin_spec
from tests.launch.processes import LOOPBACK, TORCHRUN, ended
from tests.postgres import free_port, require
from tests.storage.outcomes import logged, outcome, outcome_alone, raced, until, watched

RANKS = {"RANK": "5", "WORLD_SIZE": "8", "LOCAL_RANK": "1"}
BATCH_SCRIPT = {"SLURM_PROCID": "3", "SLURM_LOCALID": "2", "SLURM_CPUS_PER_TASK": "6"}
SRUN = BATCH_SCRIPT | {"SLURM_STEP_NUM_TASKS": "4"}


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        (RANKS | {"LOCAL_WORLD_SIZE": "4"}, Placement(5, 8, 1, 4)),
        (RANKS | {"LOCAL_SIZE": "2"}, Placement(5, 8, 1, 8)),
        (SRUN, Placement(3, 4, 2, 6)),
        (SRUN | RANKS | {"LOCAL_WORLD_SIZE": "4"}, Placement(5, 8, 1, 4)),
        (SRUN | {"SLURM_STEP_NUM_TASKS": "1"}, None),
        (BATCH_SCRIPT, None),
    ],
    ids=["torchrun", "deepspeed", "srun", "srun torchrun", "one task", "sbatch"],
)
def test_placement(env, expected, monkeypatch):
    monkeypatch.setattr(placement, "usable_cores", lambda: 16)
    for key, value in env.items():
        monkeypatch.setenv(key, value)
    assert from_launcher() == expected


def test_gpus_set_the_default_count_and_each_ranks_device(storage, monkeypatch):
    import torch

    chosen, counts = [], []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    assert [Placement(0, 8, rank, 1).device() for rank in (3, 5)] == ["cuda:3", "cuda:1"]
    assert chosen == [3, 1]
    monkeypatch.setattr(run, "run_local", lambda db, names, count, watch: counts.append(count))
    run.run_studies(*api.submit(standin_spec(backend=None), storage))
    assert counts == [4]


def test_shards_need_a_launcher(storage):
    with pytest.raises(InputError, match="torchrun --nproc-per-node 2"):
        run.join(*api.submit(standin_spec(), storage), shards=2)


def run_job(processes, workers, url, tmp_path):
    until(lambda: len(logged(tmp_path, "scores")) == workers or any(p.poll() for p in processes))
    (tmp_path / "hang").unlink()
    for process in processes:
        ended(process)
    assert outcome(url) == outcome_alone(**raced())
    return sorted(rank for _, rank, _ in logged(tmp_path, "loads"))


@pytest.fixture
def submitted(postgres, tmp_path):
    url = postgres.new_database()
    api.submit(standin_spec(**raced(model=watched(tmp_path))), url)
    (tmp_path / "hang").touch()
    return url


def test_two_nodes_under_torchrun(start, submitted, tmp_path):
    job = ["--nnodes", 2, "--nproc-per-node", 2, "--local-addr", "127.0.0.1"]
    job += ["--master-addr", "127.0.0.1", "--master-port", free_port(), "-m", "promptsweep"]
    nodes = [
        start(
            *TORCHRUN, "--node-rank", n, *job, "worker", PROMPTSWEEP_STORAGE=submitted, **LOOPBACK
        )
        for n in range(2)
    ]
    assert run_job(nodes, 4, submitted, tmp_path) == ["0", "0", "1", "1"]


def test_the_deepspeed_launcher(start, submitted, tmp_path):
    require(find_spec("deepspeed"), "the deepspeed extra")
    launcher = [sys.executable, "-m", "deepspeed.launcher.runner", "--hostfile", "/dev/null"]
    job = ["--num_gpus", 2, "--master_addr", "127.0.0.1", "--module", "promptsweep", "worker"]
    process = start(*launcher, *job, PROMPTSWEEP_STORAGE=submitted)
    assert run_job([process], 2, submitted, tmp_path) == ["0", "1"]
