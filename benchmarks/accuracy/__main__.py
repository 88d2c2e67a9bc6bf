"""Sweeps each task and measures it: python -m benchmarks.accuracy DATA FOLDER

FOLDER keeps the studies and the figures. A second run asks the model nothing that it has answered,
so it measures a change to the read-out in seconds a task.
"""

import argparse
import itertools
import json
from pathlib import Path

from benchmarks.accuracy.measures import PARTS
from benchmarks.accuracy.runs import Run
from benchmarks.accuracy.tasks import ENCODER, TASKS, task_spec
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.settings import ModelSettings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="openai-community/gpt2")
    parser.add_argument("--encoder", default=ENCODER)
    parser.add_argument("--tasks", nargs="+", default=TASKS, choices=TASKS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[5, 6, 7])
    parser.add_argument("--parts", nargs="+", default=["main", "ablation"], choices=PARTS)
    parser.add_argument("--generated", action="store_true", help="use no unlabelled rows")
    parser.add_argument("--orderings", type=int, default=24)
    parser.add_argument("--format", default="auto")
    parser.add_argument("--dtype", default="float32")
    args = parser.parse_args()
    (args.folder / "draws").mkdir(parents=True, exist_ok=True)
    model = LocalModel.load(ModelSettings(name=args.model, dtype=args.dtype))
    setting = " + ".join(Path(name).name for name in (args.model, args.encoder))
    setting += ", generated probes" * args.generated
    for seed, task in itertools.product(args.seeds, args.tasks):
        keys = {"model": args.model, "encoder": args.encoder, "seed": seed}
        keys |= {"orderings": args.orderings, "format": args.format, "dtype": args.dtype}
        spec = task_spec(args.data, task, name=f"{setting}/{task}/{seed}/{args.orderings}", **keys)
        spec = spec.model_copy(update={"unlabelled": None} if args.generated else {})
        run = Run(spec, str(args.folder / "studies.db"), model)
        _write_draw(args.folder / "draws" / f"{task}.{seed}.json", run)
        for part in args.parts:
            record = {"setting": setting, "task": task, "seed": seed} | PARTS[part](run, args.data)
            with (args.folder / "figures.jsonl").open("a") as file:
                print(json.dumps(record), file=file)
        print(f"{task}, seed {seed}: {run.accuracy(run.classifier):.1f}", flush=True)


def _write_draw(path: Path, run: Run) -> None:
    """For SetFit, which runs in an environment of its own."""
    parts = {"labelled": run.plan.labelled, "evaluation": run.examples}
    pairs = {k: [[" ".join(e.fields.values()), e.label] for e in own] for k, own in parts.items()}
    path.write_text(json.dumps(pairs))


if __name__ == "__main__":
    main()
