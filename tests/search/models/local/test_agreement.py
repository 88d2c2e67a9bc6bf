"""The fast path against whole forward passes of the untouched network."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from promptsweep.launch.models import adopt_model
from promptsweep.search.models.base import Request, Sampling
from promptsweep.search.models.local import packed
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.local.tree import Question, build_tree
from promptsweep.search.models.settings import ModelSettings
from promptsweep.search.predictions import probabilities
from promptsweep.search.prompts.prompt import Example, Prompt
from tests.tiny import ARCHITECTURES, TEXTS, make_network, make_tokenizer

PLAIN_ONLY = {"bloom", "lfm2", "mamba"}
OPENING = "".join(
    f"Review: {t}\nSentiment: {c}\n\n" for c, texts in TEXTS.items() for t in texts[:2]
)
QUERIES = [f"Review: {text}\nSentiment:" for text in [*TEXTS["positive"], "a", "a", "é " * 9]]
LABELS = (" good", " billing error", " billing question")


@torch.inference_mode()
def forward(network, context, label):
    log_p = network(torch.tensor([context + label])).logits[0].log_softmax(-1)
    return sum(log_p[len(context) - 1 + i, token].item() for i, token in enumerate(label))


def expected(network, tokenizer, request):
    contexts = [request.opening + query for query in request.queries]
    rows = []
    for text in contexts:
        ids = tokenizer(text).input_ids
        labels = [tokenizer(text + label).input_ids[len(ids) :] for label in request.labels]
        rows.append([forward(network, ids, label) for label in labels])
    return np.array(rows)


@pytest.fixture(scope="module")
def tokenizer():
    return make_tokenizer()


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_scores_equal_a_plain_forward_pass(architecture, tokenizer):
    network = make_network(architecture)
    model = adopt_model(network, tokenizer)
    assert (model.packed is None) == (architecture in PLAIN_ONLY)
    requests = [Request(OPENING, QUERIES, LABELS), Request(OPENING[:40], QUERIES[:2], LABELS[:2])]
    wanted = [expected(network, tokenizer, request) for request in requests]
    for budget, block in [(1024, 128), (24, 7)]:
        if model.packed:
            model.packed.budget, model.packed.block = budget, block
            model.packed.trunks.clear()
        for found in (model.score(requests), [model.score([r])[0] for r in requests]):
            for part, reference in zip(found, wanted):
                np.testing.assert_allclose(part, reference, atol=1e-4)


@pytest.mark.parametrize("architecture", ["gpt2", "llama", "gemma2", "lfm2", "mamba"])
def test_greedy_generation_equals_a_plain_loop(architecture, tokenizer):
    network = make_network(architecture)
    model = adopt_model(network, tokenizer)
    if model.packed:
        model.packed.budget, model.packed.block = 24, 16
    requests = [Request(OPENING, QUERIES[:5]), Request(OPENING[:40], ["Review:"] * 2)]
    found = model.generate(requests, Sampling(max_tokens=12, stop=("e",), seed=0, top_k=1))
    for request, completions in zip(requests, found):
        for query, completion in zip(request.queries, completions, strict=True):
            ids, new = tokenizer(request.opening + query).input_ids, []
            while len(new) < 12 and not {0, 1, 2} & set(new):
                new.append(network(torch.tensor([ids + new])).logits[0, -1].argmax().item())
            text = tokenizer.decode(new, skip_special_tokens=True)
            assert completion.text == text.partition("e")[0]


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), min_size=1, max_size=8))
def test_the_tree_holds_each_prefix_once(contexts):
    questions = [Question(tuple(context), ((7,), (1, 8)), 0) for context in contexts]
    tree = build_tree(questions, 0)
    paths = [
        tuple(tree.tokens[j] for j in range(i + 1) if tree.ends[j] > i)
        for i in range(len(tree.tokens))
    ]
    wanted = {(*c, 1)[:size] for c in contexts for size in range(1, len(c) + 2)}
    assert sorted(paths) == sorted(wanted)
    assert [len(path) - 1 for path in paths] == tree.positions.tolist()


def test_a_window_applied_only_through_the_mask_stays_exact(tokenizer):
    sizes = {"sliding_window": 30, "num_local_experts": 2, "num_experts_per_tok": 2}
    network, request = make_network("phimoe", **sizes), Request(OPENING, QUERIES, LABELS)
    found = adopt_model(network, tokenizer).score([request])[0]
    np.testing.assert_allclose(found, expected(network, tokenizer, request), atol=1e-4)


def test_position_scaling_that_depends_on_length_stays_exact(tokenizer):
    factors = {
        "short_factor": [1.0] * 4,
        "long_factor": [4.0] * 4,
        "rope_theta": 1e4,
        "factor": 4.0,
    }
    rope = {"rope_type": "longrope", "original_max_position_embeddings": 128} | factors
    network = make_network("llama", rope_parameters=rope)
    request = Request(OPENING, [*QUERIES[:2], "Review: " + "é " * 50 + "\nSentiment:"], LABELS[:1])
    found = adopt_model(network, tokenizer).score([request])[0]
    np.testing.assert_allclose(found, expected(network, tokenizer, request), atol=1e-4)


def test_a_cached_opening_gives_identical_scores_within_its_budget(tokenizer, monkeypatch):
    model = adopt_model(make_network().bfloat16(), tokenizer)
    first = model.score([Request(OPENING, QUERIES, LABELS)])[0]
    assert (model.score([Request(OPENING, QUERIES, LABELS)])[0] == first).all()
    monkeypatch.setattr(packed, "TRUNK_BYTES", 1)
    model.score([Request("Other. " + OPENING, QUERIES, LABELS)])
    assert len(model.packed.trunks) == 1
    assert (model.score([Request(OPENING, QUERIES, LABELS)])[0] == first).all()


def test_out_of_memory_shrinks_the_batch(tokenizer, monkeypatch):
    network = make_network()
    model, request = adopt_model(network, tokenizer), Request(OPENING, QUERIES, LABELS)
    whole = model.packed.forward

    def cramped(tokens, *rest):
        if len(tokens) > 40:
            raise torch.OutOfMemoryError
        return whole(tokens, *rest)

    monkeypatch.setattr(model.packed, "forward", cramped)
    np.testing.assert_allclose(
        model.score([request])[0], expected(network, tokenizer, request), atol=1e-4
    )
    assert model.packed.budget == 32


def test_the_users_model_is_left_as_it_was(tokenizer):
    network = make_network("gpt2").bfloat16().train()
    before = repr(network), network.config._attn_implementation
    adopt_model(network, tokenizer).score([Request(OPENING, QUERIES, LABELS)])
    assert (repr(network), network.config._attn_implementation) == before
    assert network.training


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.03)])
def test_gpt2_matches_the_papers_code(shared_data, dtype, tolerance):
    reference = json.loads((shared_data / "reference/sst2.json").read_text())
    train, rows = (
        [json.loads(line) for line in (shared_data / f"paper/sst2/{name}.jsonl").open()]
        for name in ("train", "eval")
    )
    model = LocalModel.load(ModelSettings(name=reference["model"], dtype=dtype), "cpu")
    for case in reference["cases"]:
        prompt = Prompt(
            template=reference["template"],
            examples=[
                Example(fields={"text": train[i]["text"]}, label=train[i]["label"])
                for i in case["train_rows"]
            ],
            label_words={word: word for word in reference["label_words"]},
        )
        (scores,) = model.score([prompt.request([rows[case["eval_row"]]])])
        np.testing.assert_allclose(probabilities(scores)[0], case["probabilities"], atol=tolerance)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_gpu_gives_the_same_scores(architecture, tokenizer):
    network, request = make_network(architecture), Request(OPENING, QUERIES, LABELS)
    wanted = expected(network, tokenizer, request)
    model = adopt_model(network.cuda(), tokenizer)
    assert (model.packed is None) == (architecture in PLAIN_ONLY)
    np.testing.assert_allclose(model.score([request])[0], wanted, atol=1e-4)
