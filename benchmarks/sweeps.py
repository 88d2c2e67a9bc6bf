"""A whole default sweep beside peers that score every candidate, and probe generation."""

import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import NoRepeatNGramLogitsProcessor

import promptsweep as ps
from benchmarks.peers import FullPass, time_peer
from benchmarks.scoring import BATCHES, best_cached, stock_network
from benchmarks.workloads import task_spec
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.settings import ModelSettings
from promptsweep.search.probes.generation import generate_probes
from promptsweep.search.prompts.template import parse_template
from promptsweep.search.space.axes import first_candidate, orderings
from promptsweep.search.spec.make_plan import make_plan


def measure_sweeps(
    data: Path, name: str, dtype: str, tasks: Sequence[str]
) -> Iterator[dict[str, Any]]:
    model, network = (
        LocalModel.load(ModelSettings(name=name, dtype=dtype), "cpu"),
        stock_network(name, dtype),
    )
    tokenizer = model.encoder.tokenizer
    for number, task in enumerate([tasks[0], *tasks]):
        # The first, small sweep pays for the imports.
        size = {} if number else {"orderings": 2, "probes": 2, "seed": 0}
        spec = task_spec(data, task, model=name, unlabelled="task", **size)
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            results = ps.sweep(spec, Path(folder, "sweep.db"), model=model)
            request = results.best.request(results.probes)
            seconds = time.perf_counter() - start
        if number:
            count = len(results.snapshot.records)
            cached = time_peer(best_cached(network, tokenizer, request, BATCHES), request, 3)
            full = time_peer(FullPass(network, tokenizer), request, 1)
            yield {
                "model": name.split("/")[1],
                "dtype": dtype,
                "task": task,
                "seconds": seconds,
            } | {
                "x cached": count * cached.seconds / seconds,
                "x full pass": count * full.seconds / seconds,
            }


def measure_generation(
    data: Path, name: str, dtype: str, tasks: Sequence[str]
) -> Iterator[dict[str, Any]]:
    model, network = (
        LocalModel.load(ModelSettings(name=name, dtype=dtype), "cpu"),
        stock_network(name, dtype),
    )
    for task in tasks:
        row: dict[str, Any] = {"model": name.split("/")[1], "dtype": dtype, "task": task}
        for key, keys in {"default": {}, "paper settings": {"generation": "paper"}}.items():
            plan = make_plan(task_spec(data, task, model=name, **keys))
            start = time.perf_counter()
            row[key] = len(generate_probes(model, plan)[0]) / (time.perf_counter() - start)
        start = time.perf_counter()
        count = _stock_generate(network, model.encoder.tokenizer, plan)
        row["generate"] = count / (time.perf_counter() - start)
        yield row | {
            "ratio": min(row["default"], row["paper settings"]) / (row["generate"] or np.nan)
        }


def _stock_generate(network: Any, tokenizer: Any, plan: Any) -> int:
    """One batch of the paper's generation: 128 tokens after each ordering. Counts the probes."""
    template, own = parse_template(plan.settings.templates[0]), first_candidate(plan)
    lead = template.literals[0].rstrip()
    prompts = [plan.prompt(own.model_copy(update={"order": order})) for order in orderings(plan)]
    tokenizer.pad_token = tokenizer.eos_token
    texts = [prompt.request([]).opening + lead for prompt in prompts]
    inputs = tokenizer(texts, return_tensors="pt", padding=True, padding_side="left")
    fixed = [lead, "\n", template.literals[-1], *prompts[0].continuations]
    exempt = torch.tensor([token for text in fixed for token in tokenizer.encode(text)])
    ban = NoRepeatNGramLogitsProcessor(3)

    def keep_template(ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        banned, best = ban(ids, scores.clone()), scores.argmax(-1)
        banned[:, exempt] = scores[:, exempt]
        forced = torch.isin(best, exempt)
        banned[forced] = -torch.inf
        banned[forced, best[forced]] = 0
        return banned

    torch.manual_seed(0)
    output = network.generate(
        **inputs,
        do_sample=True,
        max_new_tokens=128,
        temperature=plan.settings.generation.temperature,
        top_k=20,
        logits_processor=[keep_template],
        pad_token_id=tokenizer.eos_token_id,
    )
    pattern = re.escape(lead) + "(.+)" + re.escape(template.literals[-1])
    written = tokenizer.batch_decode(output[:, inputs.input_ids.shape[1] :])
    return len(
        {m for text in written for m in re.findall(pattern, lead + text) if len(m.split()) >= 5}
    )
