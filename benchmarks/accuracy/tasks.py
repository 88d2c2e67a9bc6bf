"""The tasks of the accuracy benchmark, as specs. docs/accuracy.md says where the data is from."""

from pathlib import Path
from typing import Any

import promptsweep as ps
from benchmarks.accuracy.corpus_tasks import CORPORA, corpus_keys
from benchmarks.accuracy.pair_tasks import PAIRS, pair_keys
from promptsweep.search.spec.presets import preset, preset_names

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
PAPER = preset_names()
# Each real task's folder, and its examples for each class.
REAL = {
    "atis": ("real/atis", 3),
    "clinc-domains": ("real/clinc-domains", 2),
    "clinc-travel": ("real/clinc-travel", 2),
    "tickets": ("tickets", 3),
    "banking77": ("real/banking77", 2),
    "banking77-5": ("real/banking77", 5),
}
TASKS = [*PAPER, *REAL, *CORPORA, *PAIRS]
# The method's constants were chosen on these tasks. docs/accuracy.md names the exceptions.
DEVELOPMENT = ["sst2", "mpqa", "subj", "trec", "agnews", "rte", "atis", "clinc-domains"]
DEVELOPMENT += ["mr", "cr", "tickets", "banking77", "banking77-5"]


def task_spec(data: Path, task: str, **keys: Any) -> ps.Spec:
    """A default sweep that has no labelled row but the drawn ones."""
    keys = {"encoder": ENCODER, "dtype": "float32", "task": task} | keys
    if task in PAPER:
        return ps.Spec(**preset(keys | {"unlabelled": "task"}, data / "paper"))
    if task in CORPORA:
        return ps.Spec(few_shot=True, **corpus_keys(data, task), **keys)
    if task in PAIRS:
        return ps.Spec(shots_per_class=4, few_shot=True, **pair_keys(data, task), **keys)
    folder, shots = REAL[task]
    ending, examples = (".csv", "examples") if task == "tickets" else (".jsonl", "train")
    stems = {"examples": examples, "unlabelled": "unlabelled", "eval": "eval"}
    files = {key: data / folder / (stem + ending) for key, stem in stems.items()}
    cue = "Topic" if task == "clinc-domains" else "Intent"
    template = f"Message: {{text}}\n{cue}: {{label}}"
    return ps.Spec(templates=template, shots_per_class=shots, few_shot=True, **files, **keys)
