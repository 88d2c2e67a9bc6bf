"""Classify with an exported plain prompt and no promptsweep: standalone.py prompt.json TEXT...

Give a TEXT for each field of the template, in its order.
"""

import base64
import json
import sys
from pathlib import Path
from string import Formatter
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

export, values = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")), sys.argv[2:]
prompt, sent, readout = export["prompts"][0], export["rendered"][0], export.get("readout")
name, revision = export["model"]["name"], export["model"].get("revision")
tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
model = AutoModelForCausalLM.from_pretrained(name, revision=revision, dtype=torch.float32)
model.requires_grad_(False)

fields = dict.fromkeys(field for _, field, _, _ in Formatter().parse(sent["query"]) if field)
context = sent["opening"] + sent["query"].format(**dict(zip(fields, values, strict=True)))
texts = [tokenizer(context + label, return_tensors="pt").input_ids for label in sent["labels"]]
log_p = np.array([-model(ids, labels=ids).loss.item() * (ids.numel() - 1) for ids in texts])


def array(matrix: dict[str, Any]) -> Any:
    return np.frombuffer(base64.b64decode(matrix["data"]), matrix["dtype"]).reshape(matrix["shape"])


def features(source: str) -> Any:
    if source == "encoder":
        from sentence_transformers import SentenceTransformer

        encoder = SentenceTransformer(readout["training"]["encoder"])
        joined, *each = encoder.encode([" ".join(values), *values], normalize_embeddings=True)
        return np.r_[joined, each[0] @ each[1]] if readout["training"].get("likeness") else joined
    ids = tokenizer(context, return_tensors="pt").input_ids
    layers = model(ids, output_hidden_states=True).hidden_states[:-1]
    states = layers[min(round(0.75 * len(layers)), len(layers) - 1)][0].numpy()
    start = max(len(tokenizer(sent["opening"]).input_ids) - 2, 0)
    return np.concatenate([states[-1], states[start:].mean(0)])


if readout:
    votes = {"prompt": np.maximum(log_p - log_p.max(), -30)}
    for source, own in readout["training"]["sources"].items():
        point = (features(source) - array(own["mean"])) / array(own["scale"])
        kernel = np.exp(-np.square(array(own["points"]) - point).sum(1) / 2)
        kernel -= np.clip(100 * kernel - 98, 0, 1) * array(readout["echoes"][source])
        votes[source] = kernel @ array(readout["heads"][source])
    blend = readout["blends"][0]
    logits = sum(weight * votes[key] for key, weight in blend["weights"].items()) + blend["bias"]
else:
    logits = log_p + (prompt["calibration"]["bias"] if prompt["calibration"] else 0)
print(json.dumps(dict(zip(prompt["label_words"], torch.tensor(logits).softmax(0).tolist()))))
