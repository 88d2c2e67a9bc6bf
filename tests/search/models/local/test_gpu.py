"""Every documented family on a GPU, or on a pretend one where there is none."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch

from promptsweep.launch.models import adopt_model
from promptsweep.search.models.base import Request, Sampling
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.settings import ModelSettings
from tests.search.models.local.pretend_gpu import pretend_gpu
from tests.search.models.local.reference import DOCUMENTED, LABELS, OPENING, QUERIES, expected
from tests.tiny import ARCHITECTURES, make_network, make_tokenizer

REQUEST = Request(OPENING, QUERIES, LABELS)
gpu = nullcontext if torch.cuda.is_available() else pretend_gpu


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_gpu_gives_a_cpus_scores_states_and_samples(architecture):
    network, tokenizer = make_network(architecture), make_tokenizer()
    writing = [Request(OPENING, QUERIES[:2])], Sampling(3, (), 0, top_k=5, no_repeat_ngram=3)
    model, wanted = adopt_model(network, tokenizer), expected(network, tokenizer, REQUEST)
    states, samples = model.answer([REQUEST], states=True)[0].states, model.generate(*writing)
    with gpu():
        model = adopt_model(network.cuda(), tokenizer)
        assert model.runners[0].device.type == "cuda"
        assert type(model.runners[0]).__name__ == DOCUMENTED[architecture]
        (answer,) = model.answer([REQUEST], states=True)
        np.testing.assert_allclose(answer.log_p, wanted, atol=1e-4)
        np.testing.assert_allclose(answer.states, states, atol=1e-3)
        assert model.generate(*writing) == samples

        rounded = adopt_model(network.bfloat16(), tokenizer)
        flash = getattr(rounded.runners[0], "flash", False)
        assert flash or architecture not in ("llama", "gpt_oss")
        assert np.median(np.abs(rounded.score([REQUEST])[0] / wanted - 1)) < 0.02


def test_a_checkpoint_is_loaded_whole_onto_a_gpu_and_stays_the_same_model(tiny_model):
    settings = ModelSettings(name=str(tiny_model), dtype="bfloat16")
    on_cpu = LocalModel.load(settings, "cpu")
    with gpu():
        model = LocalModel.load(settings, "cuda")
        assert model.runners[0].flash
        assert all(weight.is_cuda for weight in model.runners[0].network.parameters())
        found = model.score([REQUEST])
    assert model.weights == on_cpu.weights
    np.testing.assert_allclose(found, on_cpu.score([REQUEST]), rtol=0.02)


def test_the_pretend_gpu_refuses_what_cuda_refuses():
    with gpu():
        there, here = torch.ones(2, device="cuda") * 2, torch.ones(2)
        with pytest.raises(RuntimeError, match="same device"):
            there + here
        with pytest.raises(TypeError, match="to numpy"):
            there[:1].numpy()
        assert (there.cpu() + here).numpy().tolist() == [3, 3]
