"""One rank of test_sharded.py: runs the same calls on each model named in its arguments."""

import pickle
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM

from promptsweep.launch.cluster.placement import from_launcher
from promptsweep.launch.cluster.replicas import run_replica
from promptsweep.search.errors import CandidateError
from promptsweep.search.models.base import Request, Sampling
from promptsweep.search.models.local.layers import decoder_layers
from promptsweep.search.models.local.packed.keys import Branch
from promptsweep.search.models.settings import ModelSettings

OPENING = (
    "Review: a fine film\nSentiment: positive\n\nReview: far too long\nSentiment: negative\n\n"
)
QUERIES = [f"Review: {text}\nSentiment:" for text in ("I loved it", "I hated it", "a dull mess")]
LABELS = (" refund", " refund denied", " billing question", " good")


def answers(model):
    try:
        model.score([Request(OPENING * 100, QUERIES, LABELS)])
    except CandidateError as error:
        refusal = str(error)
    requests = [Request(OPENING * n, QUERIES, LABELS, "\n\n") for n in (1, 8, 1)]
    return {
        "identity": (model.identity, model.weights, model.revision),
        "refusal": refusal,
        "scores": [model.score([request])[0] for request in requests],
        "texts": model.generate(
            [Request(OPENING, QUERIES)], Sampling(6, ("\n",), seed=3, top_k=20)
        ),
    }


def share(network):
    """How much of the layers' weights this rank holds, gathered copies included."""

    def size(weights):
        return sum(w.numel() + getattr(w, "ds_tensor", torch.empty(0)).numel() for w in weights)

    with torch.device("meta"):
        whole = AutoModelForCausalLM.from_config(network.config)
    return size(decoder_layers(network).parameters()) / size(decoder_layers(whole).parameters())


def lead(load):
    found = {}
    for argument in sys.argv[3:]:
        folder, dtype = argument.split(",")
        model = load(ModelSettings(name=folder, dtype=dtype))
        found[argument] = answers(model) | {"sharding": model.sharding}
        runner = model.runners[0]
        found[argument] |= {"share": share(runner.network), "budget": runner.budget}
        found[argument]["runner"] = type(runner)
    Path(sys.argv[1]).write_bytes(pickle.dumps(found))


def cramped(branch, layer, keys, values, extend=Branch.extend):
    """Every rank runs out of memory halfway through a long pass."""
    if layer == 1 and len(keys) > 90:
        raise torch.OutOfMemoryError
    return extend(branch, layer, keys, values)


if __name__ == "__main__":
    Branch.extend = cramped
    run_replica(from_launcher(), 2, sys.argv[2], lead)
