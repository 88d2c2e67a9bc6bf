"""`backend: vllm`, beyond the contract. Tests with `real_vllm` in their name need vLLM."""

import shutil
import sys

import numpy as np
import pytest
import torch

import promptsweep as ps
from promptsweep.launch.models import load_model
from promptsweep.launch.submit import plan_studies
from promptsweep.search.errors import InputError, ModelError
from promptsweep.search.models.base import Request
from promptsweep.search.models.local.loading import locate
from promptsweep.search.models.settings import ModelSettings
from promptsweep.search.models.vllm.engine import gpu_ids
from promptsweep.search.models.vllm.options import checked_options, gpus_per_model
from promptsweep.search.models.vllm.weights import fingerprint_files
from tests.conftest import TEMPLATE
from tests.search.models.backends import VLLM_OPTIONS, save_for_vllm
from tests.tiny import TEXTS, make_network, make_tokenizer

ROWS = [{"text": text, "label": label} for label, texts in TEXTS.items() for text in texts]


def settings(name="toy", **options):
    return ModelSettings(name=name, dtype="float32", backend="vllm", backend_options=options)


@pytest.mark.parametrize(
    "options",
    [
        {"trust_remote_code": True},
        {"worker_cls": "Worker"},
        {"logits_processors": ["a.b:C"]},
        {"compilation_config": {"backend": "a.b"}},
        {"hf_overrides": {"auto_map": {}}},
        {"attention_backend": "a.b.C"},
        {"download_dir": "elsewhere"},
        {"data_parallel_rpc_port": 1234},
        {"dtype": "float16"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_options_that_could_run_code_are_refused_before_anything_loads(options):
    with pytest.raises(InputError, match=next(iter(options))):
        load_model(settings(**options))


def test_options_for_a_large_model_pass_and_decide_its_gpus():
    options = {"tensor_parallel_size": 2, "pipeline_parallel_size": 2, "quantization": "fp8"}
    options |= {"enable_expert_parallel": True, "gpu_memory_utilization": 0.8}
    assert checked_options(settings(**options)) == options
    assert gpus_per_model(settings(**options)) == 4
    assert gpu_ids(torch.device("cuda:1"), 4, visible=8) == [4, 5, 6, 7]
    with pytest.raises(ModelError, match="fewer workers"):
        gpu_ids(torch.device("cuda:2"), 4, visible=8)


def test_without_vllm_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "vllm", None)
    with pytest.raises(ModelError, match="`vllm` extra"):
        load_model(settings())


def test_the_fingerprint_follows_the_weights_in_every_file(tmp_path):
    def fingerprint(name):
        return fingerprint_files(locate(str(tmp_path / name)), make_tokenizer())

    network = make_network()
    network.save_pretrained(tmp_path / "first", max_shard_size="20KB")
    shutil.copytree(tmp_path / "first", tmp_path / "copy")
    network.model.norm.weight.data[0] += 1
    network.save_pretrained(tmp_path / "tuned", max_shard_size="20KB")
    assert fingerprint("first") == fingerprint("copy") != fingerprint("tuned")


def test_examples_are_fitted_to_the_engines_window(tiny_model):
    def shown(**options):
        keys = {"examples": ROWS, "templates": [TEMPLATE], "shots_per_class": 3}
        keys |= {"fit_examples": True, "backend": "vllm", "backend_options": options}
        [(_, plan, _)] = plan_studies([ps.Spec(name="toy", model=tiny_model, **keys)])
        return len(plan.example_sets[0])

    assert shown(max_model_len=60) < shown() == 6


def test_real_vllm_forgets_an_interrupted_batch(tmp_path, monkeypatch):
    model = load_model(settings(save_for_vllm(tmp_path), **VLLM_OPTIONS))
    request = Request("Review:", [" a", " b"], (" good", " bad"))
    [expected] = model.score([request])

    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setattr(model._engine._llm.llm_engine, "step", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.score([Request("Other:", [" c"], request.labels)])
    np.testing.assert_allclose(model.score([request])[0], expected, atol=1e-5)
    model.close()


def test_real_vllm_sweeps_and_predicts_as_the_local_back_end_does(tmp_path, storage):
    folder, found = save_for_vllm(tmp_path / "model"), []
    keys = {"examples": ROWS[2:6], "unlabelled": ROWS, "templates": [TEMPLATE], "orderings": 4}
    keys |= {"model": folder, "dtype": "float32", "readout": "none"}
    keys |= {"probes": len(ROWS)}  # none are generated, since each back end draws its own
    keys |= {"class_prior": dict.fromkeys(TEXTS, 1)}  # only the local one has states to estimate it
    for name, more in {"local": {}, "vllm": {"backend": "vllm"}}.items():
        options = VLLM_OPTIONS if more else {}
        spec = ps.Spec(name=name, backend_options=options, **keys, **more)
        ps.sweep(spec, storage=storage).export().save(tmp_path / "prompt.json")
        found.append(ps.predict(tmp_path / "prompt.json", ["a dull film"]).p_positive)
    np.testing.assert_allclose(*found, atol=1e-4)
