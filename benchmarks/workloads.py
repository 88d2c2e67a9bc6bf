"""The prompts and inputs that the speed benchmarks use."""

import itertools
import json
import os
import platform
import random
from pathlib import Path

import psutil

from promptsweep.search.data.readers import read_inputs
from promptsweep.search.data.sources import DataFile
from promptsweep.search.prompts.prompt import Fields, Prompt
from promptsweep.search.space.axes import first_candidate
from promptsweep.search.spec.keys import Spec
from promptsweep.search.spec.make_plan import make_plan
from promptsweep.search.spec.presets import preset

GPT2, SMOLLM2 = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
TASKS = ("mpqa", "sst2", "trec", "rte", "tickets")
SEED = 7  # not one that any setting was chosen on


def task_spec(data: Path, task: str, **keys: object) -> Spec:
    """``data`` holds paper/TASK/*.jsonl and tickets/*.csv."""
    base = {"model": GPT2, "format": "plain", "seed": SEED, "name": task, "task": task}
    if task != "tickets":
        return Spec(**preset(base | {"eval": None} | keys, data / "paper"))
    own = {
        "examples": data / "tickets/examples.csv",
        "templates": ["Message: {text}\nIntent: {label}"],
    }
    if keys.get("unlabelled") == "task":
        keys["unlabelled"] = data / "tickets/unlabelled.csv"
    return Spec(**base | own | keys)


def workload(data: Path, task: str, count: int) -> tuple[Prompt, list[Fields]]:
    """A prompt, and ``count`` distinct inputs that fit GPT-2's window beside it."""
    plan = make_plan(task_spec(data, task, **({"shots_per_class": 3} if task == "rte" else {})))
    folder = data / ("tickets" if task == "tickets" else f"paper/{task}")
    files = [DataFile(path=path) for path in sorted(folder.iterdir())]
    found = [row for file in files for row in read_inputs(file, plan.settings.fields)[0]]
    rows = list({json.dumps(row): row for row in found if len(json.dumps(row)) < 1000}.values())
    random.Random(SEED).shuffle(rows)
    # Where the data runs out, rows come again behind a number, so that none can be skipped.
    first = plan.settings.fields[0]
    again = (row | {first: f"{n}. {row[first]}"} for n, row in enumerate(itertools.cycle(rows)))
    return plan.prompt(first_candidate(plan)), list(
        itertools.islice(itertools.chain(rows, again), count)
    )


def machine() -> str:
    load = psutil.cpu_percent(1.0)
    return f"{platform.machine()}, {os.cpu_count()} cores, {load:.0f}% busy before the run"
