"""Scores per second beside each peer, and the share of the matrix-product ceiling."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM

from benchmarks.llama_peer import llama_server
from benchmarks.peers import CachedPrefix, FullPass, Harness, Peer, time_peer
from benchmarks.workloads import workload
from promptsweep.search.models.base import Request
from promptsweep.search.models.local.kernels import PackedLinear
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.local.tree import build_tree
from promptsweep.search.models.settings import ModelSettings
from promptsweep.search.predictions import probabilities
from promptsweep.search.prompts.prompt import Fields, Prompt
from promptsweep.search.prompts.scoring import score_prompts
from promptsweep.search.values import Array

BATCHES = (4, 8, 16, 32)
MOST = {"rte": 500}  # its inputs are as long as three of sst2's


def stock_network(name: str, dtype: str) -> Any:
    return AutoModelForCausalLM.from_pretrained(name, dtype=getattr(torch, dtype)).eval()


def time_ours(model: LocalModel, prompt: Prompt, rows: Sequence[Fields]) -> tuple[float, Array]:
    """From text to scores, with the opening computed anew."""
    model.runners[0].trunks.clear()
    start = time.perf_counter()
    (scores,) = score_prompts(model, [prompt], rows)
    return time.perf_counter() - start, scores.log_p


def best_cached(network: Any, tokenizer: Any, request: Request, sizes: Sequence[int]) -> Peer:
    """The cached-prefix peer at its fastest batch size, found on inputs of middling length."""
    middle = sorted(request.queries, key=len)[max(0, len(request.queries) // 2 - max(sizes) // 2) :]
    if len(request.queries) > max(sizes):
        request = Request(request.opening, middle[: max(sizes)], request.labels)
    best, least = None, np.inf
    for size in (size for size in sizes if size <= len(request.queries)):
        peer = CachedPrefix(network, tokenizer, size)
        seconds = time_peer(peer, request, np.inf).seconds
        if seconds > 1.05 * least:
            break
        best, least = (peer, seconds) if seconds < least else (best, least)
    return best


def matrix_rate(dtype: str, device: str = "cpu", size: int = 1024) -> float:
    """The best FLOP/s of any matrix product here, packed or not."""
    inputs, weight = (
        torch.randn(n, size, device=device, dtype=getattr(torch, dtype)) for n in (size, 3 * size)
    )
    products = [lambda: torch.nn.functional.linear(inputs, weight)]
    if device == "cpu":
        packed = PackedLinear(weight, None)
        products.append(lambda: packed(inputs))
    best = np.inf
    for product in products * 30:
        start = time.perf_counter()
        product()[0, 0].item()
        best = min(best, time.perf_counter() - start)
    return 6 * size**3 / best


def useful_flops(model: LocalModel, network: Any, request: Request) -> float:
    """In the weight products of each distinct token, and of the output layer where it is read."""
    tree = build_tree(model.encoder.questions(request), 0)
    output = network.get_output_embeddings().weight.numel()
    weights = sum(
        p.numel()
        for n, p in network.named_parameters()
        if p.ndim == 2 and (".h." in n or ".layers." in n)
    )
    return 2.0 * (len(tree.tokens) * weights + len(set(tree.reads[:, 0])) * output)


def measure(
    data: Path,
    name: str,
    dtype: str,
    tasks: Sequence[str],
    sizes: Sequence[int],
    llama: tuple[Path, Path] | None,
) -> Iterator[dict[str, Any]]:
    model, network = (
        LocalModel.load(ModelSettings(name=name, dtype=dtype), "cpu"),
        stock_network(name, dtype),
    )
    tokenizer, rate = model.encoder.tokenizer, matrix_rate(dtype)
    with contextlib.ExitStack() as stack:
        peers: dict[str, Peer] = {
            "full pass": FullPass(network, tokenizer),
            "lm-eval": Harness(network, tokenizer),
        }
        if llama:
            peers["llama.cpp"] = stack.enter_context(llama_server(*llama, tokenizer))
        for task in tasks:
            for size in sizes:
                prompt, rows = workload(data, task, size := min(size, MOST.get(task, size)))
                request, rounds = prompt.request(rows), 3 if size < 100 else 1
                cached = best_cached(network, tokenizer, request, BATCHES)
                ours, theirs = [], []
                for _ in range(rounds):
                    ours.append(time_ours(model, prompt, rows))
                    theirs.append(time_peer(cached, request, 2.5))
                seconds = float(np.median([time for time, _ in ours]))
                timings = {key: time_peer(peer, request, 0.4) for key, peer in peers.items()}
                timings["cached"] = sorted(theirs, key=lambda timing: timing.seconds)[rounds // 2]
                p = probabilities(ours[0][1])
                yield (
                    {"model": name.split("/")[1], "dtype": dtype, "task": task, "inputs": size}
                    | {"promptsweep": size / seconds}
                    | {key: size / timing.seconds for key, timing in timings.items()}
                    | {"ratio": min(timing.seconds for timing in timings.values()) / seconds}
                    | {"ceiling": useful_flops(model, network, request) / seconds / rate}
                    | {
                        f"diff {key}": max(
                            np.abs(probabilities(s) - p[i]).max() for i, s in timing.scores.items()
                        )
                        for key, timing in timings.items()
                    }
                )
