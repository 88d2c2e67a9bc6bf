"""The fast path against whole forward passes of the untouched network."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from promptsweep.launch.models import adopt_model
from promptsweep.search.models.base import Request, Sampling
from promptsweep.search.models.local import runner
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.local.tree import Question, build_tree
from promptsweep.search.models.settings import ModelSettings
from promptsweep.search.predictions import probabilities
from promptsweep.search.prompts.prompt import Example, Prompt
from tests.search.models.local.reference import DOCUMENTED, LABELS, OPENING, QUERIES, expected
from tests.tiny import ARCHITECTURES, make_network, make_tokenizer


@pytest.fixture(scope="module")
def tokenizer():
    return make_tokenizer()


def test_the_documented_families_are_the_tested_ones():
    assert set(DOCUMENTED) == set(ARCHITECTURES)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_scores_and_states_equal_a_plain_forward_pass(architecture, tokenizer):
    network = make_network(architecture)
    model = adopt_model(network, tokenizer)
    fast, plain = model.runners
    assert type(fast).__name__ == DOCUMENTED[architecture]
    # Openings that share their start, with labels of their own, as a shortlist sends them.
    requests = [Request(OPENING, QUERIES, LABELS), Request(OPENING[:40], QUERIES[:2], LABELS[:2])]
    wanted = [expected(network, tokenizer, request) for request in requests]
    states = [answer.states for answer in model.answer(requests, states=True)]
    fast.budget, fast.block = 24, 7
    fast.trunks.clear()
    apart = [model.answer([request], states=True)[0] for request in requests]
    together = model.answer(requests, states=True)
    model.runners = [plain]
    for found in (apart, together, model.answer(requests, states=True)):
        for answer, log_p, vectors in zip(found, wanted, states, strict=True):
            np.testing.assert_allclose(answer.log_p, log_p, atol=1e-4)
            np.testing.assert_allclose(answer.states, vectors, atol=1e-3)
    assert type(adopt_model(network.bfloat16(), tokenizer).runners[0]) is type(fast)


@pytest.mark.parametrize(
    ("architecture", "way"),
    [("gpt2", 0), ("llama", 0), ("gemma2", 0), ("qwen3_5_text", 0), ("mamba", 0), ("lfm2", -1)],
)
def test_greedy_generation_equals_a_plain_loop(architecture, way, tokenizer):
    network = make_network(architecture)
    model = adopt_model(network, tokenizer)
    model.runners = [model.runners[way]]
    model.runners[0].budget, model.runners[0].block = 8 if architecture == "gpt2" else 24, 16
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


def test_llama_4_stays_exact_past_its_chunks_and_its_query_scaling(tokenizer):
    network = make_network("llama4_text", attention_chunk_size=90, floor_scale=80, attn_scale=1.0)
    model = adopt_model(network, tokenizer)
    assert [type(way).__name__ for way in model.runners[:2]] == ["PackedRunner", "ForkedRunner"]
    many = [f"{number} {query}" for number in range(4) for query in QUERIES[:4]]
    for request in Request(OPENING[:40], many, LABELS), Request(OPENING * 2, QUERIES, LABELS):
        found = model.score([request])[0]
        np.testing.assert_allclose(found, expected(network, tokenizer, request), atol=1e-4)
    assert all(way.trunks for way in model.runners[:2])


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
    monkeypatch.setattr(runner, "TRUNK_BYTES", 1)
    model.score([Request("Other. " + OPENING, QUERIES, LABELS)])
    assert len(model.runners[0].trunks) == 1
    assert (model.score([Request(OPENING, QUERIES, LABELS)])[0] == first).all()


def test_out_of_memory_shrinks_the_batch(tokenizer, monkeypatch):
    network = make_network()
    model, request = adopt_model(network, tokenizer), Request(OPENING, QUERIES, LABELS)
    whole = model.runners[0].forward

    def cramped(tokens, *rest):
        if len(tokens) > 40:
            raise torch.OutOfMemoryError
        return whole(tokens, *rest)

    monkeypatch.setattr(model.runners[0], "forward", cramped)
    np.testing.assert_allclose(
        model.score([request])[0], expected(network, tokenizer, request), atol=1e-4
    )
    assert model.runners[0].budget == 32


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
