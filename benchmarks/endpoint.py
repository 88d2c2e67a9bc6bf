"""Compare a server with the same weights run locally: label by label, then as a whole sweep.

    llama-server -m gpt2-f32.gguf --port 8080 &
    python benchmarks/endpoint.py http://localhost:8080/v1 openai-community/gpt2 DATA

DATA is a folder with examples.csv (text, label) and unlabelled.csv (text).
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import softmax
from transformers import AutoModelForCausalLM, AutoTokenizer

import promptsweep as ps
from promptsweep.search.models.endpoint import EndpointModel
from promptsweep.search.models.settings import Endpoint, ModelSettings
from promptsweep.search.prompts.prompt import Example, Prompt
from promptsweep.search.values import Array

TEMPLATE = "Ticket: {text}\nTopic: {label}"


@torch.inference_mode()
def forward_passes(model: Any, tokenizer: Any, prompt: Prompt, text: str) -> list[float]:
    """log P(label | context) from one whole forward pass for each label."""
    context = prompt.render(text=text)
    if not isinstance(context, str):
        context = tokenizer.apply_chat_template(context, tokenize=False, add_generation_prompt=True)
    start, scores = len(tokenizer.encode(context)), []
    for label in prompt.continuations:
        ids = tokenizer(context + label, return_tensors="pt").input_ids
        logits = model(ids, logits_to_keep=ids.shape[1] - start + 1).logits[0, :-1]
        scores.append(logits.log_softmax(-1).gather(1, ids[0, start:, None]).sum().item())
    return scores


def compare_labels(args: argparse.Namespace, examples: pd.DataFrame, texts: list[str]) -> None:
    server = EndpointModel(ModelSettings(name=args.model, endpoint=args.endpoint))
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    shown = [Example(fields={"text": row.text}, label=row.label) for row in examples.itertuples()]
    words = {
        "one word": {name: name.split()[-1] for name in examples.label},
        "whole names": {name: name for name in examples.label},
    }
    print(server.identity)
    for form in server.formats if tokenizer.chat_template else ("plain",):
        for kind, label_words in words.items():
            prompt = Prompt(template=TEMPLATE, format=form, examples=shown, label_words=label_words)
            before = server.usage.copy()
            [found] = server.score([prompt.request([{"text": text} for text in texts])])
            exact = np.array([forward_passes(model, tokenizer, prompt, text) for text in texts])
            used = server.usage - before
            print(
                f"{form}, {kind}: largest difference {gap(softmax(found, 1), softmax(exact, 1))}, "
                f"{used['bounded_labels']} of {used['labels']} labels bounded, "
                f"{used['requests']} requests"
            )


def compare_sweeps(args: argparse.Namespace, examples: pd.DataFrame, texts: list[str]) -> None:
    spec = {
        "model": args.model,
        "examples": examples,
        "unlabelled": [{"text": text} for text in texts],
        "templates": [TEMPLATE],
        "format": args.format,
        "orderings": args.orderings,
        "racing": False,
    }
    rankings, probabilities = [], []
    with tempfile.TemporaryDirectory() as folder:
        for name, keys in {
            "server": {"endpoint": args.endpoint},
            "local": {"dtype": "float32"},
        }.items():
            results = ps.sweep(ps.Spec(name=name, **spec, **keys), storage=f"sqlite:///{folder}/db")
            trials = {results.prompt(trial).digest: trial for trial in results.to_dataframe().trial}
            rankings.append(list(trials))
            probabilities.append([results.probabilities(trials[key]) for key in sorted(trials)])
    print(f"sweep, {args.format}: largest difference {gap(*map(np.array, probabilities))}")
    print("The rankings", "agree." if rankings[0] == rankings[1] else "differ.")


def gap(a: Array, b: Array) -> str:
    return f"{np.abs(a - b).max():.1e}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--format", choices=["plain", "chat"], default="plain", help="the sweep's")
    parser.add_argument("--orderings", type=int, default=6)
    parser.add_argument("--probes", type=int, default=16)
    parser.add_argument("--only", choices=["labels", "sweep"])
    args = parser.parse_args()
    args.endpoint = Endpoint(url=args.url, concurrency=1)
    examples = pd.read_csv(args.data / "examples.csv", dtype=str)
    texts = pd.read_csv(args.data / "unlabelled.csv", dtype=str).text[: args.probes].tolist()
    if args.only != "sweep":
        compare_labels(args, examples, texts[:6])
    if args.only != "labels":
        compare_sweeps(args, examples, texts)


if __name__ == "__main__":
    main()
