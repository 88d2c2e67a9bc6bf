"""What people have on disk loads and scores rightly, or is refused with the fix."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    BitsAndBytesConfig,
)

from promptsweep.search.errors import ModelError
from promptsweep.search.models.base import Request
from promptsweep.search.models.local import loading
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.settings import ModelSettings
from tests.search.models.local.reference import LABELS, OPENING, QUERIES, expected
from tests.tiny import make_network, make_tokenizer, save_model

REQUEST = Request(OPENING, QUERIES[:3], LABELS)


def load(folder, dtype="float32"):
    return LocalModel.load(ModelSettings(name=str(folder), dtype=dtype), "cpu")


def assert_scores_as(model, network, **tolerance):
    wanted = expected(network, model.encoder.tokenizer, REQUEST)
    np.testing.assert_allclose(model.score([REQUEST])[0], wanted, **tolerance or {"atol": 1e-4})
    assert len(model.runners) == 2


@pytest.mark.parametrize("architecture", ["llama", "mistral3"])
def test_a_lora_folder_is_its_base_with_the_adapter(tmp_path, architecture):
    base = save_model(tmp_path / "base", architecture)
    network = type(make_network(architecture)).from_pretrained(base)
    targets = r".*(language_model|model)\.layers.*(q_proj|gate_proj)"
    adapted = get_peft_model(network, LoraConfig(target_modules=targets, init_lora_weights=False))
    adapted.eval().save_pretrained(tmp_path / "lora")
    model = load(tmp_path / "lora")
    assert_scores_as(model, adapted)
    assert (
        model.window == loading.window_of(loading.load_tokenizer(str(tmp_path / "lora"))[1]) == 512
    )
    assert_scores_as(LocalModel.adopt(adapted), adapted)
    same = {
        m.weights for m in (model, LocalModel.adopt(adapted), load(tmp_path / "lora", "float16"))
    }
    assert len(same) == 1
    settings = tmp_path / "lora/adapter_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"lora_alpha": 9}))
    next(w for name, w in adapted.named_parameters() if "lora_B" in name).data[0, 0] += 0.1
    others = [load(base), load(tmp_path / "lora"), LocalModel.adopt(adapted)]
    assert len(same | {other.weights for other in others}) == 4


def test_an_adapter_that_was_trained_on_the_wrapper_of_a_text_model_is_applied(tmp_path):
    vision = make_network("qwen3_vl").config.vision_config.to_dict()
    text = make_network("qwen3_5_text").config.to_dict()
    config = AutoConfig.for_model("qwen3_5", text_config=text, vision_config=vision)
    AutoModelForImageTextToText.from_config(config).save_pretrained(tmp_path / "base")
    make_tokenizer().save_pretrained(tmp_path / "base")
    wrapper = AutoModelForImageTextToText.from_pretrained(tmp_path / "base")
    assert LocalModel.adopt(wrapper).weights == load(tmp_path / "base").weights
    adapted = get_peft_model(
        wrapper, LoraConfig(target_modules=".*language_model.*up_proj", init_lora_weights=False)
    )
    adapted.eval().save_pretrained(tmp_path / "lora")
    assert_scores_as(load(tmp_path / "lora"), adapted)


@pytest.mark.parametrize("bits", [8, 4])
def test_quantized_weights_are_never_cast(tmp_path, bits):
    whole = save_model(tmp_path / "whole", hidden_size=64)
    config = BitsAndBytesConfig(**{f"load_in_{bits}bit": True})
    network = AutoModelForCausalLM.from_pretrained(whole, quantization_config=config)
    network.save_pretrained(tmp_path)
    make_tokenizer().save_pretrained(tmp_path)
    models = [load(tmp_path, dtype) for dtype in ("float32", "bfloat16", "float16")]
    models.append(LocalModel.adopt(AutoModelForCausalLM.from_pretrained(tmp_path)))
    for model in models:
        assert_scores_as(model, network, rtol=0.03)
    assert len({model.weights for model in models}) == 1


def test_mamba_runs_in_16_bits(tmp_path):
    model = load(save_model(tmp_path, "mamba"), "bfloat16")
    assert_scores_as(model, make_network("mamba"), rtol=0.03)


def test_a_config_without_a_precision_takes_that_of_its_weights(tmp_path, monkeypatch):
    make_network().bfloat16().save_pretrained(tmp_path)
    make_tokenizer().save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"dtype": None}))
    for fast, dtype in [(True, "bfloat16"), (False, "float32")]:
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda fast=fast: fast)
        monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: False)
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
        assert load(tmp_path, "auto").dtype == loading.runnable_dtype("bfloat16", "cpu") == dtype
        assert loading.runnable_dtype("float16", "cpu") == "float32"


@pytest.mark.parametrize(
    ("architecture", "reason"),
    [("bert", "masked language"), ("bart", "encoder-decoder"), ("llama", "no weights for lm_head")],
)
def test_a_model_that_does_not_predict_the_next_token_is_refused(tmp_path, architecture, reason):
    sizes = {"hidden_size": 48, "num_hidden_layers": 1, "decoder_layers": 1, "vocab_size": 400}
    config = AutoConfig.for_model(architecture, num_attention_heads=4, intermediate_size=8, **sizes)
    AutoModel.from_config(config).save_pretrained(tmp_path)
    make_tokenizer().save_pretrained(tmp_path)
    with pytest.raises(ModelError, match=reason):
        load(tmp_path)


def test_a_missing_package_names_the_extra(tmp_path, monkeypatch):
    save_model(tmp_path, quantization_config={"quant_method": "fp8"})
    monkeypatch.setattr(
        "transformers.quantizers.quantizer_finegrained_fp8.is_accelerate_available", lambda: False
    )
    with pytest.raises(ModelError, match="`quantized` extra"):
        load(tmp_path)
    (tmp_path / "adapter_config.json").write_text("{}")
    monkeypatch.setattr(loading, "find_spec", lambda name: None)
    with pytest.raises(ModelError, match="`lora` extra"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("status", "code", "token", "fix"),
    [
        (401, "GatedRepo", None, "hf auth login"),
        (403, "GatedRepo", "hf_made_up", "your token has no access"),
        (404, "RevisionNotFound", None, "branches, tags or commits"),
    ],
)
def test_the_hubs_refusal_says_what_to_do(monkeypatch, tmp_path, status, code, token, fix):
    from huggingface_hub import constants

    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(loading, "resolve_revision", lambda name, revision: revision)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(loading, "get_token", lambda: token)
        with pytest.raises(ModelError, match=fix):
            LocalModel.load(ModelSettings(name="someone/model", revision="v2"))
        server.shutdown()
    assert any(path.startswith("/someone/model/resolve/v2/") for path in asked)
