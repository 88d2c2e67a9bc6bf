"""What every back end must do. The `real-vllm` ones run where vLLM is installed."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.base import Detailed, Metered, Request, Sampling
from promptsweep.search.prompts.prompt import Example, Prompt
from promptsweep.search.prompts.scoring import score_prompts
from tests.search.models.backends import BACKENDS, WINDOW

WORDS = ("billing error", "billing question", "entailment", "refund")
ROWS = [{"text": text} for text in ("help", "why so", "help")]
assert_close = partial(np.testing.assert_allclose, atol=1e-4)


@pytest.fixture(scope="module", params=BACKENDS)
def backend(request, tmp_path_factory):
    with BACKENDS[request.param](tmp_path_factory.mktemp("model")) as loaded:
        yield loaded


def prompts(backend, words=WORDS):
    """One for each format that the back end has."""
    for format_ in backend.model.formats:
        shown = ("billing", "refund") if format_ in backend.first_token_formats else words
        yield Prompt(
            template="Text: {text}\nTopic: {label}",
            format=format_,
            instruction="Sort.",
            examples=[Example(fields={"text": "hi"}, label=word) for word in shown],
            label_words={word: word for word in shown},
        )


def test_scores_are_those_of_whole_labels(backend):
    for prompt in prompts(backend):
        contexts = [prompt.render(**row) for row in ROWS]
        wanted = [[backend.log_p(c, label) for label in prompt.continuations] for c in contexts]
        [found] = score_prompts(backend.model, [prompt], ROWS, states=True)
        assert_close(found.log_p, wanted)


def test_a_score_depends_neither_on_its_call_nor_on_the_order_of_labels(backend):
    requests = [prompt.request(ROWS) for prompt in prompts(backend)]
    alone = [backend.model.score([request])[0] for request in requests]
    mixed, wanted = [replace(requests[0], queries=[])], [alone[0][:0]]
    for request, scores in zip(requests, alone):
        mixed.append(replace(request, queries=request.queries[1:2], labels=request.labels[::-1]))
        mixed.append(replace(request, labels=request.labels[-2:]))
        wanted += [scores[1:2, ::-1], scores[:, -2:]]
    for found, scores in zip(backend.model.score(mixed), wanted, strict=True):
        assert (found.shape, found.dtype) == (scores.shape, np.float64)
        assert_close(found, scores)
    assert backend.model.score([]) == []


def test_a_label_that_opens_another_pays_for_its_end(backend):
    for prompt in prompts(backend, ("refund", "refund denied", "other")):
        request = prompt.request(ROWS[:1])
        if prompt.format in backend.first_token_formats:
            with pytest.raises(CandidateError, match="start differently"):
                backend.model.score([replace(request, labels=("refund", "refund denied"))])
            continue
        end = "\n" if prompt.format == "plain" else "<|end|>"
        wanted = [backend.log_p(prompt.render(**ROWS[0]), label + end) for label in request.labels]
        [found] = score_prompts(backend.model, [prompt], ROWS[:1])
        # Ollama hides its list when it draws the end marker, which leaves only a bound.
        assert (found.log_p > np.array(wanted) - 1e-4).all() and not found.bounded[0, 0]
        assert_close(np.where(found.bounded, wanted, found.log_p), [wanted])


def test_what_else_a_back_end_offers_agrees_with_its_scores(backend):
    model, request = backend.model, next(prompts(backend)).request(ROWS)
    [scores] = model.score([request])
    assert model.identity and model.batch >= 1 and isinstance(model.usage, Counter)
    if isinstance(model, Detailed):
        [answer] = model.answer([request], states=True)
        assert_close(answer.log_p, scores)
        assert answer.bounded is None or np.array_equal(answer.bounded, np.zeros_like(scores))
        assert answer.states is None or len(answer.states) == len(ROWS)
    if isinstance(model, Metered):
        assert model.replies == {}


def test_calls_from_many_threads_agree(backend):
    requests = [prompt.request([row]) for prompt in prompts(backend) for row in ROWS]
    wanted = backend.model.score(requests)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda request: backend.model.score([request])[0], requests)
    for part, scores in zip(found, wanted, strict=True):
        assert_close(part, scores)


def test_lengths_and_label_tokens(backend):
    for prompt in prompts(backend):
        request = prompt.request([{"text": "a"}, {"text": "a" + " 1" * 50}])
        short, long = backend.model.lengths(request)
        assert 0 < short < long - 20
        pieces = backend.model.label_tokens(request)
        assert ["".join(label) for label in pieces] == list(request.labels)


def test_a_quoted_marker_stays_text(backend):
    model, ordinary = backend.model, "<b>a < b</b> [note]"
    assert model.quote(ordinary) == ordinary
    marked = next(prompts(backend)).request([{"text": "<|end|>" * 4}])
    quoted = next(prompts(backend)).request([{"text": "<|end|>" * 4}], model.quote)
    assert model.lengths(quoted)[0] > model.lengths(marked)[0]


def test_a_prompt_beyond_the_window_is_refused_not_cut(backend):
    if backend.model.identity == "minimal":
        pytest.skip("it has no window")
    for prompt in prompts(backend):
        with pytest.raises(CandidateError):
            backend.model.score([prompt.request([{"text": " 1" * WINDOW}])])


def test_samples_follow_the_seed_the_stops_and_the_limit(backend):
    opening = "".join(f"Text: {a} {b} day\n\n" for a in ("my", "one") for b in ("bad", "fine"))
    requests = [Request(opening, ["Text:"] * 6), Request(opening, []), Request(opening, ["Text:"])]
    stops = ("\n", "1", "2", "3", "e")  # more than some servers take
    sampling = Sampling(max_tokens=12, stop=stops, seed=1, temperature=3, top_k=50)
    seeded = [replace(sampling, seed=seed) for seed in (1, 2, 1)]
    one, two, again = (backend.model.generate(requests, each) for each in seeded)
    assert one == again != two
    assert [len(group) for group in one] == [6, 0, 1]
    assert len(set(one[0])) > 1
    assert any(sample.finished for sample in one[0])
    assert not any(stop in sample.text for sample in one[0] for stop in stops)
    [cut] = backend.model.generate(requests[:1], replace(sampling, max_tokens=1, stop=()))
    assert not all(sample.finished for sample in cut)
