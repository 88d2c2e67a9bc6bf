"""DeepSpeed on gloo ranks, against the same models whole."""

import os
import pickle
import signal
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from optuna.study import MaxTrialsCallback

import promptsweep as ps
from promptsweep.search.models.settings import ModelSettings
from promptsweep.storage.database.schema import tasks, workers
from promptsweep.storage.queue.presence import live_workers
from tests.conftest import standin_spec
from tests.launch.processes import LOOPBACK, TORCHRUN, ended, freeze
from tests.postgres import free_port, require
from tests.standin import labelled
from tests.storage.outcomes import task_rows, until

WIDE = {"intermediate_size": 128}  # DeepSpeed splits a layer in multiples of 64
UNEVEN = WIDE | {"hidden_size": 48, "num_attention_heads": 6, "num_key_value_heads": 3}
MODELS = [  # architecture, its overrides, precision, and the sharding that `auto` should choose
    ("llama", WIDE, "float32", "tensor"),
    ("llama", UNEVEN | {"tie_word_embeddings": True}, "float32", "tensor"),
    ("llama", WIDE, "bfloat16", "tensor"),
    ("gpt_neox", WIDE, "float32", "tensor"),
    ("gpt2", {}, "float32", "zero3"),
    ("gpt2", {}, "bfloat16", "zero3"),
    ("qwen3_moe", {"num_experts": 16}, "float32", "zero3"),  # DeepSpeed leaves experts whole
    ("qwen3_next", {}, "float32", "zero3"),
]


@pytest.fixture(autouse=True)
def _deepspeed():
    require(find_spec("deepspeed"), "the deepspeed extra")


def test_two_ranks_score_and_generate_as_the_whole_model_does(start, tmp_path):
    from promptsweep.search.models.local.model import LocalModel
    from tests.launch.sharded_ranks import answers
    from tests.tiny import save_model

    cases = {
        f"{save_model(tmp_path / str(i), architecture, **overrides)},{dtype}": sharding
        for i, (architecture, overrides, dtype, sharding) in enumerate(MODELS)
    }
    env = {"WORLD_SIZE": 2, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()} | LOOPBACK
    command = [sys.executable, "-m", "tests.launch.sharded_ranks", "found", "auto", *cases]
    for rank in [start(*command, RANK=n, LOCAL_RANK=n, **env) for n in range(2)]:
        ended(rank)
    for case, found in pickle.loads((tmp_path / "found").read_bytes()).items():
        name, dtype = case.split(",")
        whole = LocalModel.load(ModelSettings(name=name, dtype=dtype), "cpu")
        expected, exact = answers(whole), whole.dtype == "float32"
        assert (found["sharding"], found["runner"]) == (cases.pop(case), type(whole.runners[0]))
        assert len(whole.runners) == 2
        assert (found["identity"], found["refusal"]) == (expected["identity"], expected["refusal"])
        if found["runner"].__name__ == "PackedRunner":
            assert found["budget"] == 64  # down from 1,024, on both ranks
        assert found["share"] == pytest.approx(0.5, abs=0.05)
        np.testing.assert_allclose(
            found["scores"], expected["scores"], rtol=1e-5 if exact else 0.02
        )
        assert not exact or found["texts"] == expected["texts"]
    assert not cases


def test_two_replicas_in_one_job_finish_a_study_that_a_whole_model_began(
    start, storage, tiny_model, tmp_path
):
    keys = {"model": tiny_model, "backend": None, "dtype": "float32", "racing": False}
    spec = standin_spec(**keys | {"probes": 8}, unlabelled=labelled(8, start=50))
    reference = ps.sweep(spec, tmp_path / "whole.db")
    db = ps.sweep(spec, storage, callbacks=[MaxTrialsCallback(6)]).snapshot.db
    scoring = tasks.update().filter_by(kind="search")
    db.change(scoring.filter_by(state="open").values(deadline=db.now + 3600))

    job = ["--nproc-per-node", 4, "--master-addr", "127.0.0.1", "--master-port", free_port()]
    worker = ["-m", "promptsweep", "worker", "--shards", 2, "--sharding", "zero3"]
    process = start(*TORCHRUN, *job, *worker, PROMPTSWEEP_STORAGE=storage, **LOOPBACK)
    until(lambda: len(live_workers(db)) == 2 or process.poll())
    # Each replica must load and score while the other stands still.
    for number, other in enumerate(db.rows(workers.select()), 6):
        freeze(db, other.pid)
        db.change(scoring.filter_by(number=number).values(deadline=0))
        until(lambda n=number: task_rows(db, number=n, state="done") or process.poll())
        os.kill(other.pid, signal.SIGCONT)
    ended(process)
    assert len({task.owner for task in task_rows(db, kind="search")}) == 3
    for trial in (6, 7):
        found = ps.load(storage).probabilities(trial)
        np.testing.assert_allclose(found, reference.probabilities(trial), atol=1e-4)
