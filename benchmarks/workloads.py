"""The prompts and inputs that the speed benchmarks use."""

import json
import platform
import random
import re
from dataclasses import replace
from pathlib import Path

import psutil
import torch
import transformers

from promptsweep.search.data.readers import read_inputs
from promptsweep.search.data.sources import DataFile
from promptsweep.search.models.base import Request
from promptsweep.search.prompts.prompt import Example, Fields, Prompt
from promptsweep.search.space.axes import first_candidate
from promptsweep.search.spec.keys import Spec
from promptsweep.search.spec.make_plan import make_plan
from promptsweep.search.spec.presets import preset

GPT2, SMOLLM2 = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
INTENT = "Message: {text}\nIntent: {label}"
SEED = 7  # not one that any setting was chosen on
# Each workload's inputs, fewer where an input takes many tokens.
WORKLOADS = {"mpqa": 256, "sst2": 128, "trec": 128, "rte": 32, "tickets": 64}
WORKLOADS |= {"77 labels": 4, "shortlists": 16}


def task_spec(data: Path, task: str, **keys: object) -> Spec:
    """``data`` holds paper/TASK/*.jsonl, tickets/*.csv and real/banking77/*.jsonl."""
    base = {"model": GPT2, "format": "plain", "seed": SEED, "name": task, "task": task}
    if task != "tickets":
        return Spec(**preset(base | {"eval": None} | keys, data / "paper"))
    own = {"examples": data / "tickets/examples.csv", "templates": [INTENT]}
    if keys.get("unlabelled") == "task":
        keys["unlabelled"] = data / "tickets/unlabelled.csv"
    return Spec(**base | own | keys)


def prompt_and_rows(data: Path, task: str) -> tuple[Prompt, list[Fields]]:
    """A prompt, and distinct inputs that fit GPT-2's window beside it."""
    plan = make_plan(task_spec(data, task, **({"shots_per_class": 3} if task == "rte" else {})))
    folder = data / ("tickets" if task == "tickets" else f"paper/{task}")
    files = [DataFile(path=path) for path in sorted(folder.iterdir())]
    found = [row for file in files for row in read_inputs(file, plan.settings.fields)[0]]
    rows = list({json.dumps(row): row for row in found if len(json.dumps(row)) < 1000}.values())
    random.Random(SEED).shuffle(rows)
    return plan.prompt(first_candidate(plan)), rows


def banking77(data: Path, part: str) -> list[dict[str, str]]:
    lines = (data / f"real/banking77/{part}.jsonl").read_text(encoding="utf-8").splitlines()
    rows = list(map(json.loads, lines))
    random.Random(SEED).shuffle(rows)
    return rows


def workload(data: Path, name: str) -> list[Request]:
    """What one call to a model is asked."""
    if name not in ("77 labels", "shortlists"):
        prompt, rows = prompt_and_rows(data, name)
        return [prompt.request(rows[: WORKLOADS[name]])]
    one_of_each = {row["label"]: row["text"] for row in banking77(data, "train")}
    examples = [Example(fields={"text": text}, label=name) for name, text in one_of_each.items()]
    words = {label: label.replace("_", " ") for label in one_of_each}
    rows, draw = banking77(data, "unlabelled")[: WORKLOADS[name]], random.Random(SEED)

    def request(shown: list[Example], inputs: list[Fields]) -> Request:
        return Prompt(template=INTENT, examples=shown, label_words=words).request(inputs)

    if name == "77 labels":
        return [request(examples[:8], rows)]
    # Eight examples in common, then one of each of the five classes that the input may have.
    shortlists = [(row, draw.sample(examples[8:], 5)) for row in rows]
    return [
        replace(request(examples[:8] + own, [row]), labels=tuple(f" {words[e.label]}" for e in own))
        for row, own in shortlists
    ]


def machine() -> str:
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    fields = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", info, re.M))
    name = fields.get("model name", platform.processor())
    name += (
        f" (family {fields['cpu family']}, model {fields['model']})" if "model" in fields else ""
    )
    return (
        f"{name}, {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads, "
        f"{psutil.cpu_percent(1.0):.0f}% busy before the run; "
        f"torch {torch.__version__}, transformers {transformers.__version__}"
    )
