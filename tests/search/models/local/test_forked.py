"""Hybrid and recurrent models compute the examples once."""

import random
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from promptsweep.search.models.base import Request, Sampling
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.local.tree import Question
from tests.search.models.local.reference import LABELS, OPENING
from tests.tiny import TEXTS, make_network, make_tokenizer

WORDS = " ".join(TEXTS["positive"] + TEXTS["negative"]).split()


@cache
def model(architecture):
    return LocalModel.adopt(make_network(architecture), make_tokenizer())


def tokens_run(architecture, call):
    runner, counts = model(architecture).runners[0], []
    runner.trunks.clear()
    table = runner.network.get_input_embeddings()
    with table.register_forward_pre_hook(lambda _, args: counts.append(args[0].numel())):
        call(model(architecture))
    return sum(counts)


@pytest.mark.parametrize("labels", [(" good", " bad"), LABELS])
@pytest.mark.parametrize("architecture", ["qwen3_5_text", "lfm2", "nemotron_h", "mamba"])
def test_scoring_takes_little_more_than_an_attention_models_tokens(architecture, labels):
    draw = random.Random(0)
    texts = [" ".join(draw.choices(WORDS, k=draw.randint(2, 12))) for _ in range(32)]
    request = Request(OPENING * 3, [f"Review: {text}\nSentiment:" for text in texts], labels)
    hybrid, attention = (
        tokens_run(a, lambda m: m.score([request])) for a in (architecture, "llama")
    )
    assert attention <= hybrid <= 1.3 * attention


def test_generation_computes_the_examples_once():
    request = Request(OPENING * 3, ["Review:"] * 16)
    length = model("lfm2").lengths(request)[0]
    assert (
        tokens_run("lfm2", lambda m: m.generate([request], Sampling(4, (), 0))) < length + 16 * 10
    )


sequences = st.lists(st.integers(8, 10), min_size=1, max_size=7).map(tuple)


@pytest.mark.parametrize("architecture", ["lfm2", "mistral"])
@given(
    shapes=st.lists(
        st.tuples(sequences, st.lists(sequences, min_size=1, max_size=3), st.integers(0, 7)),
        min_size=1,
        max_size=6,
    ),
    budget=st.integers(2, 30),
)
def test_any_tree_scores_as_its_sequences_do_alone(architecture, shapes, budget):
    questions = [Question(context, tuple(labels), opening) for context, labels, opening in shapes]
    (fast, plain), before = model(architecture).runners, model(architecture).runners[0].budget
    with model(architecture)._without_gradients():
        fast.budget = budget
        found = fast.score(questions)
        fast.budget = before
        np.testing.assert_allclose(found, plain.score(questions), atol=1e-4)
