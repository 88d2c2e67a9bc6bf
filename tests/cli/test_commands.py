"""The command line as a real process."""

import subprocess
import sys

import pytest

from tests.conftest import write_spec
from tests.standin import labelled


def run(folder, *arguments):
    command = [sys.executable, "-X", "importtime", "-m", "promptsweep", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    lines = done.stderr.splitlines()
    done.imported = {
        line.split("|")[-1].strip() for line in lines if line.startswith("import time")
    }
    done.stderr = "\n".join(line for line in lines if not line.startswith("import time"))
    return done


def test_run_prints_the_comparison_and_text_stays_text(tmp_path):
    words = [
        {"class a": "[bold]x\x1b[2J", "class b": "y"},
        {"class a": "[red]", "class b": ":smile:"},
    ]
    spec = write_spec(tmp_path, eval=labelled(20, start=50), label_words=words, orderings=2)
    done = run(tmp_path, "run", spec)
    assert done.returncode == 0, done.stderr
    for row in ("Majority", "All candidates", "LocalE", "GlobalE", "Selected", "Oracle"):
        assert f"\n  {row} " in done.stdout
    assert "[bold]x\\x1b[2J" in done.stdout
    assert "[red] / :smile:" in done.stdout
    for arguments in (["--help"], ["status"], ["export"]):
        done = run(tmp_path, *arguments)
        assert done.returncode == 0
        assert not {"torch", "transformers", "optuna"} & done.imported


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere torch has another OpenMP")
def test_idle_threads_soon_give_up_their_cores(tmp_path, tiny_model, monkeypatch):
    monkeypatch.setenv("OMP_DISPLAY_ENV", "verbose")
    monkeypatch.delenv("GOMP_SPINCOUNT", raising=False)
    spec = write_spec(tmp_path, model=str(tiny_model), backend=None)
    assert "GOMP_SPINCOUNT = '10000'" in run(tmp_path, "check", spec).stderr


def test_an_unknown_back_end_is_told_the_choices(tmp_path):
    done = run(tmp_path, "check", write_spec(tmp_path, backend="transformers"))
    assert "Leave `backend` out for transformers" in done.stderr


def test_run_shows_the_class_mix_only_when_it_is_estimated(tmp_path):
    keys = {"unlabelled": labelled(32, "aaab", start=100)}
    assert (
        "Estimated class mix: class " in run(tmp_path, "run", write_spec(tmp_path, **keys)).stdout
    )
    keys |= {"name": "given", "class_prior": {"class a": 3, "class b": 1}}
    done = run(tmp_path, "run", write_spec(tmp_path, **keys))
    assert done.returncode == 0
    assert "class mix" not in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.yaml"], "Cannot read the spec"),
        (["status"], "There is no study"),
        (["evaluate", "--data", "x.csv"], "There is no study"),
        (["predict", "absent.json", "x.csv", "-o", "y.csv"], "Cannot read absent.json"),
        (["init", "absent.csv"], "Cannot read absent.csv"),
    ],
)
def test_bad_input_gives_an_error_and_no_traceback(tmp_path, arguments, message):
    done = run(tmp_path, *arguments)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: ")
    assert message in done.stderr
    assert not list(tmp_path.iterdir())
