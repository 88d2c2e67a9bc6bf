"""SetFit on the benchmark's own draws: python benchmarks/accuracy/setfit_peer.py DRAW...

Run it in an environment that has `setfit`. Each DRAW is a file in FOLDER/draws. With --more N, it
also gets N random labels from one half of the evaluation rows, and is tested on the other half.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def accuracy(labelled: list[list[str]], test: list[list[str]], seed: int) -> float:
    texts, labels = zip(*labelled)
    classes, model = sorted(set(labels)), SetFitModel.from_pretrained(ENCODER)
    rows = Dataset.from_dict({"text": texts, "label": [classes.index(name) for name in labels]})
    with tempfile.TemporaryDirectory() as folder:
        quiet = {"save_strategy": "no", "report_to": "none", "show_progress_bar": False}
        settings = TrainingArguments(folder, num_iterations=20, seed=seed, **quiet)
        Trainer(model=model, args=settings, train_dataset=rows).train()
    answers = model.predict([text for text, _ in test]).tolist()
    return 100 * sum(classes[c] == label for c, (_, label) in zip(answers, test)) / len(test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("draws", nargs="+", type=Path)
    parser.add_argument("--more", type=int, default=0)
    args = parser.parse_args()
    for path in args.draws:
        task, seed = path.stem.split(".")
        labelled, test = json.loads(path.read_text()).values()
        if args.more:
            labelled, test = labelled + random.Random(seed).sample(test[::2], args.more), test[1::2]
        name = f"SetFit {args.more}" if args.more else "SetFit"
        record = {"task": task, "seed": int(seed), name: accuracy(labelled, test, int(seed))}
        with (path.parent.parent / "setfit.jsonl").open("a") as file:
            print(json.dumps(record), file=file)


if __name__ == "__main__":
    main()
