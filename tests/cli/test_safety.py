"""Nothing is overwritten, an export means the same everywhere, and another's file is only data."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import promptsweep as ps
from promptsweep.launch import exports
from promptsweep.search.errors import InputError, ModelError
from promptsweep.search.models.local import loading
from tests.cli.test_deploying import cli
from tests.conftest import TEMPLATE, standin_spec, write_spec
from tests.standin import labelled
from tests.tiny import TEXTS, make_network

ROWS = [{"text": text, "label": label} for label, texts in TEXTS.items() for text in texts]
OWN_CODE = """
from promptsweep.search.calibration import Calibration
from tests.standin import StandIn

class Model(StandIn): pass
def objective(p, mix): return p[:, 0].mean()
def calibration(evidence): return Calibration(bias=(0.5, -0.5))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(exports, "_warm", [])
    Path("in.csv").write_text("text\na fine film\nfar too long\n")


@pytest.fixture(scope="module")
def tiny_export(tiny_model, tmp_path_factory):
    keys = {"examples": ROWS[2:6], "unlabelled": ROWS, "probes": 8, "orderings": 2}
    spec = ps.Spec(model=tiny_model, templates=TEMPLATE, format="plain", dtype="float32", **keys)
    return ps.sweep(spec, tmp_path_factory.mktemp("tiny") / "studies.db").export()


def test_no_output_replaces_what_its_command_or_spec_reads():
    Path("tickets.json").write_text(before := json.dumps(labelled(4)))
    Path("link.json").symlink_to("tickets.json")
    Path("other.json").write_text('{"mine": 1}')
    spec = write_spec(".", examples="tickets.json")
    for output in ("tickets.json", "link.json"):
        with pytest.raises(InputError, match="would replace"):
            cli("run", spec, "-o", output)
    with pytest.raises(InputError, match="not an exported prompt"):
        cli("run", spec, "-o", "other.json")
    assert not Path("promptsweep.db").exists()
    cli("run", spec, "-o", "prompt.json"), cli("export", "-o", "prompt.json")
    for save in (
        lambda: cli("export", "-o", "tickets.json"),
        lambda: ps.load().export().save("other.json"),
    ):
        with pytest.raises(InputError, match="not an exported prompt"):
            save()
    with pytest.raises(InputError, match="would replace"):
        cli("table", "--format", "text", "-o", "promptsweep.db")
    with pytest.raises(InputError, match="would replace"):
        cli("predict", "prompt.json", "in.csv", "-o", "prompt.json")
    assert Path("tickets.json").read_text() == before


def test_reading_a_study_runs_no_code_and_an_export_runs_it_only_when_told(monkeypatch, tmp_path):
    Path("theirs.py").write_text(OWN_CODE)
    monkeypatch.syspath_prepend(tmp_path)
    parts = {"objective": "theirs:objective", "calibration": "theirs:calibration"}
    ps.sweep(standin_spec(backend="theirs:Model", eval=labelled(6, start=50), **parts))
    del sys.modules["theirs"]
    exports.named_backends.clear()
    cli("report"), cli("table"), cli("export"), cli("status")
    assert ps.load().best.calibration.bias == (0.5, -0.5)
    for use in (lambda: ps.predict("prompt.json", "a 1"), lambda: cli("export", "--verify")):
        with pytest.raises(InputError, match="--backend theirs:Model"):
            use()
    assert "theirs" not in sys.modules
    cli("predict", "prompt.json", "in.csv", "-o", "out.csv", "--backend", "theirs:Model")
    del sys.modules["theirs"]


def test_other_weights_are_refused_and_a_moved_folder_is_not(tiny_export, tiny_model):
    tiny_export.save("prompt.json")
    shutil.copytree(tiny_model, "moved")
    cli("predict", "prompt.json", "in.csv", "-o", "out.csv", "--model", "moved")
    shutil.copytree(tiny_model, "tuned")
    make_network(seed=1).save_pretrained("tuned")
    with pytest.raises(ModelError, match="export was made with"):
        cli("predict", "prompt.json", "in.csv", "-o", "wrong.csv", "--model", "tuned")
    with pytest.raises(ModelError, match="export was made with"):
        ps.predict(
            "prompt.json",
            "fine",
            model=make_network(seed=1),
            tokenizer=loading.load_tokenizer(tiny_model)[0],
        )
    assert not list(Path().glob("*wrong*"))


def test_a_folder_replaces_the_exports_server(tiny_export, tiny_model):
    closed = {"name": "theirs", "endpoint": {"url": "http://127.0.0.1:9/v1"}}
    served = tiny_export.model_copy(update={"model": type(tiny_export.model)(**closed)})
    found = ps.predict(served, ROWS, model=tiny_model)
    assert found.equals(ps.predict(tiny_export, ROWS))


def test_a_precision_that_the_hardware_lacks_is_not_used(tiny_model, storage, monkeypatch):
    keys = {"examples": ROWS[2:6], "unlabelled": ROWS, "probes": 8, "orderings": 1}
    spec = ps.Spec(model=tiny_model, templates=TEMPLATE, format="plain", dtype="bfloat16", **keys)
    monkeypatch.setattr(loading, "has_precision", lambda dtype, device: True)
    export = ps.sweep(spec, storage).export()
    assert export.model.dtype == "bfloat16"
    monkeypatch.setattr(loading, "has_precision", lambda dtype, device: dtype == "float32")
    assert exports.open_export(export).observer.model.dtype == "float32"
    assert exports.open_export(export, dtype="bfloat16").observer.model.dtype == "bfloat16"

    from promptsweep.launch.models import ModelCache, study_model

    study = ps.load(storage).snapshot
    assert study_model("joined", study.plan, study.setup, ModelCache()).dtype == "float32"


def test_many_threads_get_the_answers_of_one(tiny_export):
    texts = [f"{row['text']} {i}" for i in range(5) for row in ROWS]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda text: ps.predict(tiny_export, text).p_positive[0], texts))
    np.testing.assert_allclose(found, ps.predict(tiny_export, texts).p_positive, atol=1e-4)
