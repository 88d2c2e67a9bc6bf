"""Scores a second beside each peer, and the share of the matrix-product ceiling."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.peers import Peer, best_cached, clock, promptsweep_peer
from benchmarks.workloads import workload
from promptsweep.search.models.base import Request
from promptsweep.search.models.local.hardware import has_precision
from promptsweep.search.models.local.kernels import PackedLinear
from promptsweep.search.models.local.layers import decoder_layers
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.local.tree import build_tree

type Row = dict[str, Any]

TURNS = 2  # of each tool, of which the faster counts: a shared machine has slow minutes


@dataclass
class Bench:
    """One model, loaded by each tool at the same precision."""

    data: Path
    name: str
    model: LocalModel
    network: Any  # as transformers loads it
    vllm: Peer

    def __post_init__(self) -> None:
        """Warm every tool up on a real batch, and find the baseline's best batch size."""
        (request,) = workload(self.data, "tickets")
        request = replace(request, queries=request.queries[:32], labels=request.labels[:1])
        self.cached = best_cached(self.network, self.model.encoder.tokenizer, request, (4, 8, 16))
        self.vllm([request])
        self.model.score([request])

    def row(self, **cells: object) -> Row:
        return {"Model": self.name.split("/")[-1].removesuffix("-Instruct")} | cells


def measure_scoring(bench: Bench, names: Sequence[str]) -> Iterator[Row]:
    """Ours gives the hidden states too, which the peers do not."""
    ours = promptsweep_peer(bench.model, states=True)
    for name in names:
        requests = workload(bench.data, name)
        turns, rate = [], 0.0
        for _ in range(TURNS):
            rate = max(rate, matrix_rate(bench.model.dtype))
            turns.append([tool(requests) for tool in (ours, bench.vllm, bench.cached)])
        own, vllm, cached = (min(each, key=lambda run: run.seconds) for each in zip(*turns))
        count, flops = len(own.log_p), useful_flops(bench.model, bench.network, requests)
        yield bench.row(Workload=name, Inputs=count) | {
            "promptsweep": count / own.seconds,
            "vLLM": count / vllm.seconds,
            "Cached": count / cached.seconds,
            "x vLLM": vllm.seconds / own.seconds,
            "x cached": cached.seconds / own.seconds,
            "% of ceiling": 100 * flops / own.seconds / rate,
            "Difference": max(own.difference(vllm), own.difference(cached)),
        }


def matrix_rate(dtype: str, device: str = "cpu", size: int = 1024) -> float:
    """The best FLOP/s of any matrix product here, packed or not."""
    inputs, weight = (
        torch.randn(n, size, device=device, dtype=getattr(torch, dtype)) for n in (size, 3 * size)
    )
    products = [lambda: torch.nn.functional.linear(inputs, weight)]
    if device == "cpu" and has_precision(dtype, inputs.device):
        packed = PackedLinear(weight, None)
        products.append(lambda: packed(inputs))
    best = np.inf
    for product in products * 30:
        start = clock()
        product()[0, 0].item()
        best = min(best, clock() - start)
    return 6 * size**3 / best


def useful_flops(model: LocalModel, network: Any, requests: Sequence[Request]) -> float:
    """In the weight products of each distinct token, and of the output layer where it is read."""
    tree = build_tree([q for request in requests for q in model.encoder.questions(request)], 0)
    output = network.get_output_embeddings().weight.numel()
    weights = sum(p.numel() for p in decoder_layers(network).parameters() if p.ndim == 2)
    return 2.0 * (len(tree.tokens) * weights + len(set(tree.reads[:, 0])) * output)
