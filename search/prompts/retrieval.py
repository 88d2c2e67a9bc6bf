"""KATE (Liu et al. 2021): each input is shown its nearest labelled examples, nearest first."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from transformers import AutoModel

from promptsweep.search.models.local.loading import load_tokenizer, loading, window_of
from promptsweep.search.prompts.prompt import Fields, Prompt

_BATCH = 64


def nearest_prompts(prompt: Prompt, rows: Sequence[Fields]) -> list[Prompt]:
    """For each row, the fixed prompt that a retrieval prompt stands for."""
    if not prompt.retrieval:
        return [prompt] * len(rows)
    name = prompt.retrieval.encoder

    def embed(inputs: Sequence[Fields]) -> torch.Tensor:
        return _embed(name, tuple(" ".join(row[f] for f in prompt.fields) for row in inputs))

    similarity = embed(rows) @ embed([example.fields for example in prompt.examples]).T
    nearest = similarity.topk(min(prompt.retrieval.k, len(prompt.examples))).indices.tolist()
    shown = (tuple(prompt.examples[i] for i in row) for row in nearest)
    return [prompt.model_copy(update={"examples": e, "retrieval": None}) for e in shown]


@lru_cache(maxsize=1)
def _encoder(name: str) -> tuple[Any, Any]:
    tokenizer, _ = load_tokenizer(name)
    with loading(name):
        network = AutoModel.from_pretrained(name, trust_remote_code=False)
    return tokenizer, network.to("cuda" if torch.cuda.is_available() else "cpu").eval()


@lru_cache(maxsize=8)
@torch.inference_mode()
def _embed(name: str, texts: tuple[str, ...]) -> torch.Tensor:
    """Mean-pooled unit vectors, as sentence-transformers models are trained to give."""
    tokenizer, network = _encoder(name)
    limit = min(256, window_of(network.config) or 256)
    vectors = torch.empty(len(texts), network.config.hidden_size)
    by_length = sorted(range(len(texts)), key=lambda i: len(texts[i]))
    for start in range(0, len(texts), _BATCH):
        rows = by_length[start : start + _BATCH]
        batch = tokenizer(
            [texts[i] for i in rows],
            padding=True,
            truncation=True,
            max_length=limit,
            return_tensors="pt",
        ).to(network.device)
        states = network(**batch).last_hidden_state * batch["attention_mask"][..., None]
        vectors[rows] = states.sum(1).float().cpu()
    return torch.nn.functional.normalize(vectors)
