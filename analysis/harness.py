"""Writes a prompt as an lm-evaluation-harness task, on the study's evaluation rows."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from promptsweep.search.data.atomic import atomic
from promptsweep.search.data.writers import write_table
from promptsweep.search.errors import InputError
from promptsweep.search.prompts.prompt import Example, Prompt
from promptsweep.search.prompts.template import parse_template

_METRICS = '''"""Accuracy with and without the prompt's calibration."""

import numpy as np

BIAS = np.array({bias})


def process_results(doc, results):
    log_p = np.array([result[0] for result in results])
    return {{
        "acc": float(log_p.argmax() == doc["label"]),
        "calibrated_acc": float((log_p + BIAS).argmax() == doc["label"]),
    }}
'''


def write_task(folder: Path, study: str, prompt: Prompt, rows: Sequence[Example]) -> str:
    """Write NAME.yaml, NAME.jsonl and NAME_metrics.py, and give NAME."""
    name = "promptsweep_" + re.sub(r"\W+", "_", study, flags=re.ASCII)
    template = parse_template(prompt.template)

    # Inputs are rendered here: the harness would read text in its own templates as Jinja.
    def documents(examples: Sequence[Example]) -> list[dict[str, Any]]:
        queries = prompt.request([example.fields for example in examples]).queries
        words, labels = list(prompt.label_words.values()), [example.label for example in examples]
        return [
            {"query": query, "choices": words, "label": prompt.classes.index(label)}
            for query, label in zip(queries, labels)
        ]

    plain, data, tests = prompt.format == "plain", folder / f"{name}.jsonl", documents(rows)
    instruction = prompt.heading() and prompt.heading() + prompt.separator * plain
    task = {
        "task": name,
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(data.resolve())}},
        "test_split": "test",
        "output_type": "multiple_choice",
        "description": instruction and f"{{{{ {json.dumps(instruction, ensure_ascii=False)} }}}}",
        "doc_to_text": "query",
        "doc_to_choice": "choices",
        "doc_to_target": "label",
        "target_delimiter": template.gap * plain,
        "fewshot_delimiter": template.suffix + prompt.separator,
        "num_fewshot": len(prompt.examples),
        "fewshot_config": {"sampler": "first_n", "samples": documents(prompt.examples)},
        "metric_list": [
            {"metric": metric, "aggregation": "mean", "higher_is_better": True}
            for metric in ("acc", "calibrated_acc")
        ],
    }
    bias = list(prompt.calibration.bias) if prompt.calibration else 0.0
    texts = {
        f"{name}_metrics.py": _METRICS.format(bias=bias),
        f"{name}.yaml": yaml.safe_dump(task, sort_keys=False, allow_unicode=True)
        + f"process_results: !function {name}_metrics.process_results\n",
    }
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    write_table(data, list(tests[0]), (list(row.values()) for row in tests))
    for file, text in texts.items():
        with atomic(folder / file) as temporary:
            temporary.write_text(text, encoding="utf-8")
    return name
