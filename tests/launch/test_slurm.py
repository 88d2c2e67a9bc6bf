"""Slurm jobs, with fake commands that run the real batch script on this machine."""

import os
import signal

import pytest

from promptsweep import api
from promptsweep.launch.cluster.resources import resources
from promptsweep.launch.cluster.slurm import Jobs, queue_jobs
from promptsweep.search.errors import InputError, StorageError
from promptsweep.search.models.settings import ModelSettings
from tests.conftest import standin_spec, write_spec
from tests.launch.processes import CLI, ended
from tests.postgres import PASSWORD
from tests.storage.outcomes import logged, outcome, outcome_alone, task_rows, until, watched

COMMANDS = {
    # Like Slurm, it keeps the script and the environment for the job's start.
    "sbatch": 'cp "$1" "$STATE/script"; export -p > "$STATE/env"; echo Submitted batch job 7',
    "srun": 'while [[ $1 == --* ]]; do [[ $1 == --output ]] && shift; shift; done; exec "$@"',
    "sinfo": "echo 64 512000 large; echo 6 64000 'low*'",
    "scontrol": 'echo "$@" >> "$STATE/scontrol"',
}
TASK = {"SLURM_JOB_ID": 7, "SLURM_NTASKS": 1, "SLURM_PROCID": 0, "SLURM_LOCALID": 0}


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    state = tmp_path / "state"
    (state / "bin").mkdir(parents=True)
    for name, text in COMMANDS.items():
        (state / "bin" / name).write_text(f"#!/bin/bash\n{text}\n")
        (state / "bin" / name).chmod(0o755)
    monkeypatch.setenv("STATE", str(state))
    monkeypatch.setenv("PATH", f"{state / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    return state


def test_a_pre_empted_job_hands_back_requeues_and_finishes(slurm, start, postgres, tmp_path):
    url, spec = postgres.new_database(), write_spec(tmp_path, model=watched(tmp_path))
    options = ["--slurm", 1, "--gpus", 2, "--minutes", 30, "--sbatch", "partition=low"]
    output = ended(start(*CLI, "submit", spec, "--storage", url, *options))
    assert "Queued Slurm jobs 7" in output
    script = (slurm / "script").read_text()
    for flag in ("requeue", "partition=low", "gpus-per-node=2", "ntasks-per-node=2", "time=30"):
        assert f"#SBATCH --{flag}\n" in script
    assert "#SBATCH --mem=12288M\n" in script

    def run_job():
        return start("bash", "-c", "source state/env; exec bash state/script", **TASK)

    (tmp_path / "hang").touch()
    job = run_job()
    ((pid, *_),) = until(lambda: logged(tmp_path, "scores"))
    os.kill(int(pid), signal.SIGTERM)
    os.kill(int(pid), signal.SIGUSR2)
    output += ended(job, 255)
    assert (slurm / "scontrol").read_text() == "requeue 7\n"
    assert {(task.owner, task.leases) for task in task_rows(url, kind="search")} == {(None, 0)}

    (tmp_path / "hang").unlink()
    output += ended(run_job())
    assert outcome(url) == outcome_alone()
    written = [path.read_bytes() for path in (tmp_path / "slurm-logs").iterdir()]
    assert not any(PASSWORD.encode() in text for text in [*written, output.encode()])


def test_sqlite_is_refused(slurm, storage):
    with pytest.raises(StorageError, match="Use PostgreSQL"):
        queue_jobs(*api.submit(standin_spec(), storage), Jobs(1))


def test_slurms_own_complaint_is_passed_on(slurm, postgres, monkeypatch):
    db, names = api.submit(standin_spec(), postgres.new_database())
    with pytest.raises(InputError, match="multiple"):
        queue_jobs(db, names, Jobs(1, gpus=3, shards=2))
    (slurm / "bin" / "sbatch").write_text("#!/bin/bash\necho invalid partition >&2; exit 1")
    with pytest.raises(InputError, match="invalid partition"):
        queue_jobs(db, names, Jobs(2))
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="not on PATH"):
        queue_jobs(db, names, Jobs(1))
    assert "PROMPTSWEEP_STORAGE" not in os.environ


@pytest.mark.parametrize("option", [{"comment": "a\ntouch made"}, {"a\ntouch made #": "b"}])
def test_a_line_break_cannot_add_a_line_to_the_script(slurm, option):
    with pytest.raises(InputError, match="on one line"):
        Jobs(1, sbatch=option).executor()


def test_a_job_asks_for_what_its_model_needs_and_a_node_has(slurm, tmp_path):
    from transformers import LlamaConfig

    LlamaConfig(dtype="bfloat16").save_pretrained(tmp_path / "7b")  # 12,853 MiB of weights
    model = [ModelSettings(name=str(tmp_path / "7b"))]
    large = {"partition": "large"}
    assert resources(model, 2, large) == {"cpus_per_task": 4, "mem": f"{12853 + 2 * 6144}M"}
    assert resources(model, 0, large) == {"cpus_per_task": 16, "mem": f"{38558 + 6144}M"}
    assert resources(model, 0, {})["cpus_per_task"] == 6
    assert resources(model, 16, {}) == {"cpus_per_task": 1, "mem": "64000M"}
    assert resources(model, 2, {"mem_per_gpu": "9G", "cpus_per_task": "3"}) == {}
