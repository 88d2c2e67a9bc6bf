"""The GPU's path, run on a CPU: its scores, and its counts of launches, copies and transfers."""

from collections import Counter

import numpy as np
import pytest
import torch
from torch.nn.attention import SDPBackend, _cur_sdpa_kernel_backends
from torch.overrides import TorchFunctionMode

from promptsweep.search.models.base import Request, Sampling
from promptsweep.search.models.local import hardware, startup
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.local.packed import flash, runner
from tests.search.models.local.pretend_gpu import flash_on_cpu
from tests.search.models.local.reference import LABELS, OPENING, QUERIES, expected
from tests.tiny import make_network, make_tokenizer

CUDA, FROM_NUMPY = torch.device("cuda"), torch.from_numpy


@pytest.fixture(autouse=True)
def _gpu_kernels(monkeypatch):
    monkeypatch.setattr(startup, "has_flash_attention", lambda network: True)
    monkeypatch.setattr(runner, "MANY", 16)
    with flash_on_cpu():
        yield


class Counts(TorchFunctionMode):
    """Calls from Python into torch. `upload` makes one tensor from numpy, and sends that."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.calls, self.copied = Counter(), 0
        monkeypatch.setattr(
            torch, "from_numpy", lambda array: self.calls.update(["upload"]) or FROM_NUMPY(array)
        )

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result, name = function(*args, **kwargs or {}), function.__name__
        self.calls[name] += 1
        if name in ("cat", "index_select", "__getitem__") and getattr(result, "ndim", 0) == 3:
            self.copied += result.numel() * (result.shape[1:] == (2, 8) and not result._is_view())
        return result

    @property
    def waits(self):
        """The calls that make the host wait for a GPU."""
        names = ("cpu", "item", "__bool__", "__int__", "unique", "nonzero", "tensor", "as_tensor")
        return sum(self.calls[name] for name in (*names, "tolist"))


def candidates(count):
    return [Request(f"{number}. {OPENING}", QUERIES, LABELS) for number in range(count)]


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "gpt_oss", "gemma2"])
def test_scores_and_samples_are_those_of_the_masked_path(architecture):
    network, tokenizer = make_network(architecture), make_tokenizer()
    model = LocalModel.adopt(network, tokenizer)
    fast, requests = model.runners[0], candidates(3)
    assert fast.flash
    wanted = [expected(network, tokenizer, request) for request in requests]
    for fast.budget in (1024, 40):
        np.testing.assert_allclose(model.score(requests), wanted, atol=1e-4)
    writing, sampling = [Request(r.opening, QUERIES) for r in requests], Sampling(6, ("e",), 0)
    written = model.generate(writing, sampling)
    fast.flash = False
    assert written == model.generate(writing, sampling)


def test_a_pass_of_many_candidates_launches_no_more_than_a_pass_of_two(monkeypatch):
    model, found = LocalModel.adopt(make_network(), make_tokenizer()), []
    model.runners[0].budget = 1 << 14
    for count in (2, 20):
        with Counts(monkeypatch) as counts:
            model.score(candidates(count))
        found.append(counts)
    few, many = found
    assert many.calls["_flash_attention_forward"] == 2 * 2  # one pass of two layers
    assert many.calls["scaled_dot_product_attention"] == many.calls["bmm"] == 0
    assert (many.calls["upload"], many.waits) == (3, 1)
    for counts in found:  # a CPU takes the softmax totals a few rows at a time
        del counts.calls["logsumexp"]
    assert many.calls == few.calls


def test_a_step_of_generation_copies_no_keys_and_waits_once(monkeypatch):
    model, found = LocalModel.adopt(make_network(), make_tokenizer()), []
    model.encoder.end_tokens = set()
    requests = [Request(request.opening, ["Review:"] * 8) for request in candidates(2)]
    for steps in (1, 3, 13):  # the first call also computes the openings
        with Counts(monkeypatch) as counts:
            model.generate(requests, Sampling(steps, (), 0, top_k=5, no_repeat_ngram=3))
        found.append(counts)
    _, short, long = found
    assert found[0].copied > long.copied == 0
    assert long.waits - short.waits == 10
    assert long.calls["upload"] - short.calls["upload"] == 10 * 4


def test_a_kernel_that_gives_other_numbers_is_not_used(monkeypatch):
    monkeypatch.setattr(flash.FlashAttention, "__call__", lambda self, query, *_: query)
    assert not LocalModel.adopt(make_network(), make_tokenizer()).runners[0].flash


def test_a_gpu_fills_its_pass_and_builds_no_graph_for_each_shape():
    assert hardware.candidates_per_call(CUDA, 1 << 14) == 20
    with hardware.steady_attention(CUDA):
        assert SDPBackend.CUDNN_ATTENTION not in _cur_sdpa_kernel_backends()
    assert SDPBackend.CUDNN_ATTENTION in _cur_sdpa_kernel_backends()
