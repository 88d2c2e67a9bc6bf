"""The GPU check and benchmark, on randomly initialised models: python -m benchmarks.gpu

Targets: twice the cached-prefix peer, and half of the card's measured bfloat16 rate.
"""

import argparse

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from benchmarks.peers import Timing, best_cached, clock
from benchmarks.scoring import matrix_rate, useful_flops
from promptsweep.search.models.base import Request
from promptsweep.search.models.local.model import LocalModel

CONFIGURATIONS = {
    "gpt2-xl": ("gpt2", {"n_embd": 1600, "n_layer": 48, "n_head": 25}),
    "llama-8b": (
        "llama",
        {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32}
        | {"num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 128256},
    ),
    "tiny": ("gpt2", {"n_embd": 32, "n_layer": 2, "n_head": 2}),
}


def requests_like_sst2(count: int, probes: int) -> list[Request]:
    random = np.random.default_rng(0)
    words = "the a film plot actor fine dull and but very never story long warm".split()  # noqa: SIM905

    def review() -> str:
        return f"Review: {' '.join(random.choice(words, random.integers(6, 40)))}\nSentiment:"

    shown, queries = [f"{review()} good\n\n" for _ in range(8)], [review() for _ in range(probes)]
    openings = ("".join(random.permutation(shown)) for _ in range(count))
    return [Request(opening, queries, (" bad", " good")) for opening in openings]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models", nargs="+", choices=CONFIGURATIONS, default=["gpt2-xl", "llama-8b"]
    )
    parser.add_argument("--tokenizer", default="openai-community/gpt2")
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()
    tokenizer, requests = AutoTokenizer.from_pretrained(args.tokenizer), requests_like_sst2(24, 128)
    rate = matrix_rate("bfloat16", args.device, 8192 if args.device != "cpu" else 512)
    for name in args.models:
        kind, sizes = CONFIGURATIONS[name]
        with torch.device(args.device):
            config = AutoConfig.for_model(kind, **sizes)
            network = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
        model = LocalModel.adopt(network, tokenizer)
        model.score(requests[: model.batch])  # warm-up
        start = clock()
        starts = range(0, len(requests), model.batch)
        scores = [s for i in starts for s in model.score(requests[i : i + model.batch])]
        seconds = clock() - start
        peer = best_cached(network, tokenizer, requests[0], (16, 32, 64, 128))
        timings = [peer([request]) for request in requests[:3]]
        cached = min(timing.seconds for timing in timings) * len(requests)
        with torch.inference_mode():
            plain = model.runners[-1].score(model.encoder.questions(requests[0])).reshape(128, -1)
        difference = Timing(seconds, scores[0]).difference(Timing(0, plain))
        kernel = "flash" if getattr(model.runners[0], "flash", False) else "masked"
        print(
            f"{name}: {type(model.runners[0]).__name__}, {kernel} attention, "
            f"{128 * len(requests) / seconds:.0f} scores/s, {cached / seconds:.2f}x cached, "
            f"{useful_flops(model, network, requests) / seconds / rate:.0%} of "
            f"{rate / 1e12:.1f} TFLOP/s, probabilities within {difference:.1e} of a plain pass"
        )
        del model, network, peer
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
