"""What to expect: each family's documented runner, and the scores of whole forward passes."""

import re

import numpy as np
import torch

from tests.conftest import ROOT
from tests.tiny import TEXTS

TABLE = (ROOT / "docs/models.md").read_text()
DOCUMENTED = {
    architecture: f"{way}Runner"
    for way, types in re.findall(r"^\| (Packed|Forked|Stepped) \|.*\| (.*) \|$", TABLE, re.M)
    for architecture in re.findall(r"`(\w+)`", types)
}
OPENING = "".join(
    f"Review: {t}\nSentiment: {c}\n\n" for c, texts in TEXTS.items() for t in texts[:2]
)
QUERIES = [f"Review: {text}\nSentiment:" for text in [*TEXTS["positive"], "a", "a", "é " * 9]]
LABELS = (" good", " billing error", " billing question", " refund denied")


@torch.inference_mode()
def forward(network, context, label):
    logits = network(input_ids=torch.tensor([context + label]), use_cache=False).logits
    log_p = logits[0].float().log_softmax(-1)
    return sum(log_p[len(context) - 1 + i, token].item() for i, token in enumerate(label))


def expected(network, tokenizer, request):
    rows = []
    for text in [request.opening + query for query in request.queries]:
        ids = tokenizer(text).input_ids
        labels = [tokenizer(text + label).input_ids[len(ids) :] for label in request.labels]
        rows.append([forward(network, ids, label) for label in labels])
    return np.array(rows)
