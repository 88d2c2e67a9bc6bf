"""A model is known by its weights, at whatever precision and however it was loaded."""

import pytest
import torch
from transformers import AutoModelForCausalLM

from promptsweep.search.models.base import Fingerprinted
from promptsweep.search.models.local.fingerprint import fingerprint
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.settings import ModelSettings
from tests.tiny import make_network, make_tokenizer

PRECISIONS = ("float32", "bfloat16", "float16")


@pytest.mark.parametrize("saved", PRECISIONS)
def test_the_hash_is_the_same_at_every_precision_by_name_and_as_an_object(tmp_path, saved):
    network = make_network(tie_word_embeddings=True)
    network.lm_head.weight.data[0] *= 1e-6  # below float16's range
    network.to(getattr(torch, saved)).save_pretrained(tmp_path)
    make_tokenizer().save_pretrained(tmp_path)
    models = [LocalModel.load(ModelSettings(name=str(tmp_path), dtype=d)) for d in PRECISIONS]
    objects = [AutoModelForCausalLM.from_pretrained(tmp_path, dtype=d) for d in PRECISIONS]
    models += map(LocalModel.adopt, objects)
    assert [model.dtype for model in models] == [*PRECISIONS] * 2
    assert len({(model.weights, model.revision) for model in models}) == 1
    assert isinstance(models[0], Fingerprinted)
    assert models[0].revision is None
    objects[-1].model.norm.weight.data[3] += 0.1
    assert LocalModel.adopt(objects[-1]).weights != models[0].weights


def test_one_changed_value_in_any_tensor_shows():
    network, tokenizer = make_network("gpt_oss"), make_tokenizer()
    seen = [fingerprint(network, tokenizer)]
    for tensor in network.state_dict().values():
        tensor.view(-1)[-1] += 0.1
        seen.append(fingerprint(network, tokenizer))
    assert len(set(seen)) == len(seen)


def test_a_changed_tokenizer_shows_and_a_padding_token_does_not():
    network = make_network()
    padded, silent = make_tokenizer(), make_tokenizer()
    padded.pad_token, silent.chat_template = padded.eos_token, None
    tokenizers = [make_tokenizer(), make_tokenizer("spaces"), make_tokenizer(bos=True), silent]
    assert len({fingerprint(network, tokenizer) for tokenizer in tokenizers}) == 4
    assert fingerprint(network, padded) == fingerprint(network, tokenizers[0])


def test_a_hub_model_is_loaded_at_its_revision_and_keeps_the_identity_that_studies_hold():
    commit = "607a30d783dfa663caf39e06633721c8d4cfcd7e"
    model = LocalModel.load(ModelSettings(name="openai-community/gpt2", dtype="float32"), "cpu")
    assert (model.revision, model.identity) == (commit, "float32 weights 0b4d12ff593e")
