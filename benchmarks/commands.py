"""Wall time and peak memory of whole commands: python -m benchmarks.commands DATA"""

import itertools
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.workloads import GPT2, SEED, prompt_and_rows
from promptsweep.search.data.writers import write_table
from promptsweep.search.export import Export
from promptsweep.search.models.settings import ModelSettings


def timed(*arguments: object) -> dict[str, float]:
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    # A child starts with this process's peak, so a smaller one cannot be seen.
    seen = usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"seconds": time.perf_counter() - start} | (
        {"peak MB": usage.ru_maxrss / 1024} if seen else {}
    )


def measure_commands(data: Path) -> Iterator[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def ours(case: str, *arguments: object) -> dict[str, Any]:
            return {"command": arguments[0], "case": case} | timed("-m", "promptsweep", *arguments)

        yield ours("", "--help")
        for task, count in [("sst2", 16), ("mpqa", 1000), ("mpqa", 10_000)]:
            prompt, distinct = prompt_and_rows(data, task)
            # Rows come again behind a number, so that none can be skipped.
            rows = [
                [f"{n}. {row['text']}"] for n, row in zip(range(count), itertools.cycle(distinct))
            ]
            files = folder / "prompt.json", folder / "inputs.csv"
            Export(model=ModelSettings(name=GPT2), prompts=(prompt,)).save(files[0])
            write_table(files[1], ["text"], rows)
            case = f"{task}, {count:,} rows"
            yield ours(case, "predict", *files, "-o", folder / f"{count}.csv")
        for orderings, probes in [(24, 128), (240, 128), (24, 1280)]:
            spec, case = folder / f"{orderings}x{probes}.yaml", f"mpqa, {orderings} x {probes:,}"
            keys = {
                "model": GPT2,
                "task": "mpqa",
                "data": str((data / "paper").resolve()),
                "seed": SEED,
            }
            keys |= {"orderings": orderings, "probes": probes, "unlabelled": "inputs.csv"}
            keys |= {"eval": str((data / "paper/mpqa/eval.jsonl").resolve()), "eval_rows": 2}
            spec.write_text(json.dumps(keys))
            storage = ("--storage", spec.with_suffix(".db"))
            yield ours(case, "run", spec, *storage)
            if orderings * probes == 24 * 128:
                yield ours(f"{case}, finished", "run", spec, *storage)
                yield ours(case, "check", spec)
                yield ours(
                    "1,500 examples",
                    "init",
                    data / "paper/mpqa/train.jsonl",
                    "-o",
                    folder / "new.yaml",
                )
            if probes == 128:
                yield ours(case, "status", *storage)
                yield ours(case, "export", "-o", spec.with_suffix(".json"), *storage)


if __name__ == "__main__":
    for row in measure_commands(Path(sys.argv[1])):
        print(json.dumps(row), flush=True)
