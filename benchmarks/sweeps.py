"""A default sweep, and `predict` with its export, beside peers that score every pair and row."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

import promptsweep as ps
from benchmarks.peers import clock
from benchmarks.scoring import Bench, Row
from benchmarks.workloads import INTENT, SEED, banking77, task_spec
from promptsweep.search.export import Export
from promptsweep.search.models import encoder

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
LM_SHARE = 0.25


def measure_sweeps(bench: Bench, tasks: Sequence[str]) -> Iterator[tuple[str, Row]]:
    """For each task, a row of the sweep table and one of the predict table."""
    keys = {"model": bench.name, "dtype": bench.model.dtype, "encoder": ENCODER}
    keys["unlabelled"] = "task"
    with tempfile.TemporaryDirectory() as folder:
        # A small first sweep pays for the imports and for loading the encoder.
        warm_up = task_spec(bench.data, tasks[0], **keys, orderings=2, probes=8, seed=0)
        ps.sweep(warm_up, Path(folder, "warm.db"), model=bench.model)
        for task in tasks:
            spec = task_spec(bench.data, task, **keys)
            _forget(bench)
            start = clock()
            results = ps.sweep(spec, Path(folder, f"{task}.db"), model=bench.model)
            export, seconds = results.export(), clock() - start
            # Every ordering has the same length, so a peer scores one, and its time is multiplied.
            count, requests = len(results.to_dataframe()), [results.best.request(results.probes)]
            vllm, cached = bench.vllm(requests), bench.cached(requests)
            stored = results.probabilities(results.top_trials(1)[0])
            cells = {"Task": task, "Pairs": count * len(results.probes), "Seconds": seconds}
            cells["x vLLM"] = count * vllm.seconds / seconds
            cells["x cached"] = count * cached.seconds / seconds
            cells["Difference"] = float(abs(stored - vllm.probabilities).max())
            yield "sweep", bench.row(**cells)
            yield "predict", _measure_predict(bench, task, export)


def _measure_predict(bench: Bench, task: str, export: Export) -> Row:
    if task == "tickets":
        rows = pd.read_csv(bench.data / "tickets/eval.csv", dtype=str)
    else:
        rows = pd.read_json(bench.data / f"paper/{task}/eval.jsonl", lines=True, dtype=str)
    inputs, labels = rows.drop(columns="label").to_dict("records"), list(rows.label)
    seconds, accuracy = {}, {}
    for share in (LM_SHARE, 1.0):
        seconds[share], found = _timed_predict(bench, export, inputs, share)
        accuracy[share] = 100 * (found.prediction == labels).mean()
    requests = [export.prompts[0].request(inputs)]
    return bench.row(Task=task, Rows=len(rows)) | {
        "Rows a second": len(rows) / seconds[LM_SHARE],
        "x vLLM": bench.vllm(requests).seconds / seconds[LM_SHARE],
        "x cached": bench.cached(requests).seconds / seconds[LM_SHARE],
        "x share 1": seconds[1.0] / seconds[LM_SHARE],
        "Accuracy": accuracy[LM_SHARE],
        "Accuracy at share 1": accuracy[1.0],
    }


def measure_classes(bench: Bench) -> Iterator[Row]:
    """What a row costs in `predict` with two of BANKING77's classes, and with all of them."""
    labelled, unlabelled = banking77(bench.data, "train"), banking77(bench.data, "unlabelled")
    classes = list(dict.fromkeys(row["label"] for row in labelled))
    costs = []
    for count in (2, 77):
        examples = [[row for row in labelled if row["label"] == c][:2] for c in classes[:count]]
        keys = {"model": bench.name, "dtype": bench.model.dtype, "encoder": ENCODER, "seed": SEED}
        keys |= {"examples": [row for pair in examples for row in pair], "templates": [INTENT]}
        keys |= {"format": "plain", "unlabelled": unlabelled[:32], "probes": 16, "orderings": 2}
        with tempfile.TemporaryDirectory() as folder:
            export = ps.sweep(ps.Spec(**keys), Path(folder, "a.db"), model=bench.model).export()
        costs.append(_timed_predict(bench, export, unlabelled[-64:], 1.0)[0] / 64)
        cells = {"Classes": count, "ms a row": 1000 * costs[-1], "x two": costs[-1] / costs[0]}
        yield bench.row(**cells)


def _timed_predict(
    bench: Bench, export: Export, inputs: list[dict[str, str]], share: float
) -> tuple[float, pd.DataFrame]:
    _forget(bench)
    start = clock()
    found = ps.predict(export, inputs, lm_share=share, model=bench.model)
    return clock() - start, found


def _forget(bench: Bench) -> None:
    """The models stay loaded, but no opening or embedding is left from an earlier run."""
    bench.model.runners[0].trunks.clear()
    encoder._encoder(ENCODER)[1].clear()
