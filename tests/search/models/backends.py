"""Every back end, each loaded as a spec would load it, beside an independent reference."""

import math
import random
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from promptsweep.launch.models import load_model
from promptsweep.search.models.base import Completion
from promptsweep.search.models.settings import Endpoint, ModelSettings
from tests import servers
from tests.tiny import save_model

WINDOW = 512
VLLM_OPTIONS = {"enforce_eager": True, "block_size": 32}


class Backend(NamedTuple):
    model: Any
    log_p: Callable[[Any, str], float]  # of a label after a text or after messages
    first_token_formats: tuple[str, ...] = ()  # in which it scores only a label's first token


class Minimal:
    """A user's back end, with nothing but the `Model` protocol."""

    identity, dtype, window, batch, formats = "minimal", "auto", None, 1, ("plain",)

    def __init__(self, settings):
        self.usage = Counter()

    def quote(self, text):
        return text.replace("<|", "< |")

    def lengths(self, request):
        return [len(servers.tokenize(request.opening + query)) + 2 for query in request.queries]

    def label_tokens(self, request):
        return [servers.tokenize(label) for label in request.labels]

    def score(self, requests):
        def scores(request):
            nested = any(b.startswith(a + " ") for a in request.labels for b in request.labels)
            labels = [label + request.ending[:1] * nested for label in request.labels]
            rows = [[self._log_p(request.opening + q, w) for w in labels] for q in request.queries]
            return np.reshape(rows, (len(rows), len(labels)))

        return list(map(scores, requests))

    def generate(self, requests, sampling):
        draws = random.Random(sampling.seed)
        return [[self._write(r.opening + q, sampling, draws) for q in r.queries] for r in requests]

    def _log_p(self, text, label):
        total = 0
        for token in servers.tokenize(label):
            total += math.log(servers.toy_model(text).get(token, servers.UNLIKELY))
            text += token
        return total

    def _write(self, text, sampling, draws):
        new = ""
        for _ in range(sampling.max_tokens):
            options = servers.toy_model(text + new)
            new += draws.choices(list(options), list(options.values()))[0]
            if cuts := [new.index(stop) for stop in sampling.stop if stop in new]:
                return Completion(new[: min(cuts)], True)
        return Completion(new, False)


def forward_pass(folder):
    network = AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)

    @torch.inference_mode()
    def log_p(context, label):
        if not isinstance(context, str):
            keys = {"tokenize": False, "add_generation_prompt": True}
            context = tokenizer.apply_chat_template(context, **keys)
        start, ids = len(tokenizer.encode(context)), tokenizer.encode(context + label)
        rows = network(torch.tensor([ids])).logits[0].log_softmax(-1)
        return sum(rows[i - 1, ids[i]].item() for i in range(start, len(ids)))

    return log_p


@contextmanager
def local(folder):
    name = save_model(folder)
    yield Backend(load_model(ModelSettings(name=name, dtype="float32")), forward_pass(name))


@contextmanager
def minimal(folder):
    settings = ModelSettings(name="toy", backend="tests.search.models.backends:Minimal")
    yield Backend(load_model(settings), servers.Server().log_p)


@contextmanager
def mock(kind, folder, first_token_formats=(), **endpoint):
    with kind(window=WINDOW) as server:
        yield Backend(load_model(server.settings(**endpoint)), server.log_p, first_token_formats)


def save_for_vllm(folder):
    pytest.importorskip("vllm")
    return save_model(folder, hidden_size=128, initializer_range=0.1)  # heads of 32, its smallest


@contextmanager
def vllm_engine(folder):
    name = save_for_vllm(folder)
    keys = {"dtype": "float32", "backend": "vllm", "backend_options": VLLM_OPTIONS}
    model = load_model(ModelSettings(name=name, **keys))
    yield Backend(model, forward_pass(name))
    model.close()


@contextmanager
def vllm_server(folder):
    name = save_for_vllm(folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    command = [sys.executable, "-m", "vllm.entrypoints.openai.api_server", "--model", name]
    command += ["--host", address[0], "--port", str(address[1]), "--dtype", "float32"]
    with subprocess.Popen([*command, "--enforce-eager", "--block-size", "32"]) as server:
        try:
            while not _listens(address):
                assert server.poll() is None, "the vLLM server has ended"
                time.sleep(0.5)
            endpoint = Endpoint(url=f"http://{address[0]}:{address[1]}/v1")
            model = load_model(ModelSettings(name=name, endpoint=endpoint))
            assert set(model.methods.values()) == {"token ids"}
            yield Backend(model, forward_pass(name))
        finally:
            server.terminate()


def _listens(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


_STRICT = {"provider": {"require_parameters": True}}
BACKENDS = {
    "local": local,
    "minimal": minimal,
    "mock-vllm": partial(mock, servers.Vllm),
    "mock-old-vllm": partial(mock, servers.OldVllm),
    "mock-sglang": partial(mock, servers.Sglang),
    "mock-llama-cpp": partial(mock, servers.LlamaCppById),
    "mock-llama-cpp-by-text": partial(mock, servers.LlamaCpp),
    "mock-ollama": partial(mock, servers.Ollama),
    "mock-openai": partial(mock, servers.OpenAi, first_token_formats=("chat",)),
    "mock-openai-recent": partial(mock, servers.OpenAiRecent, first_token_formats=("chat",)),
    "mock-openrouter": partial(
        mock, servers.OpenRouter, first_token_formats=("chat",), extra_body=_STRICT
    ),
    "real-vllm-server": vllm_server,
    "real-vllm-engine": vllm_engine,
}
