"""The README's commands on workbooks, start-up included: python -m benchmarks.job DATA"""

import contextlib
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.commands import timed
from benchmarks.scoring import Row
from benchmarks.speed import markdown
from benchmarks.workloads import SEED, SMOLLM2, machine

TASKS = ("clinc-travel", "banking77")
EXAMPLES = 2  # of each class
COMMANDS = (
    f"init examples.xlsx --unlabelled backlog.xlsx --model {SMOLLM2}",
    "check examples.yaml",
    "run examples.yaml -o prompt.json",
    "predict prompt.json backlog.xlsx -o sorted.xlsx",
    "evaluate prompt.json --data test.xlsx",
    "suggest prompt.json backlog.xlsx -o todo.xlsx",
)


def measure_job(task: Path) -> Row:
    """Each command's seconds. ``task`` is the folder of its data."""
    train, backlog, test = (
        pd.read_json(task / f"{part}.jsonl", lines=True) for part in ("train", "unlabelled", "eval")
    )
    examples = train.groupby("label").sample(EXAMPLES, random_state=SEED)
    sheets = {"examples": examples, "backlog": backlog[["text"]], "test": test}
    row: Row = {"Task": task.name, "Rows": "; ".join(f"{len(s):,}" for s in sheets.values())}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, sheet in sheets.items():
            sheet.to_excel(f"{name}.xlsx", index=False)
        for words in map(str.split, COMMANDS):
            row[words[0]] = timed("-m", "promptsweep", *words)["seconds"]
    return row


if __name__ == "__main__":
    print(machine(), flush=True)
    print(markdown([measure_job(Path(sys.argv[1], "real", task)) for task in TASKS]))
