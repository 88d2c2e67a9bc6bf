from unittest.mock import patch

import numpy as np
import pytest

import promptsweep as ps
from promptsweep.launch.models import adopt_model
from promptsweep.search.errors import CandidateError, InputError, StorageError
from promptsweep.search.models.base import Completion
from promptsweep.search.observer import Observer
from promptsweep.search.probes.probing_set import probing_set
from promptsweep.search.prompts.per_input import Retrieval
from promptsweep.search.prompts.prompt import Example, Prompt
from promptsweep.search.prompts.scoring import fitted_request, fixed_prompts, score_prompts
from promptsweep.search.spec.make_plan import make_plan
from tests.conftest import TEMPLATE, standin_spec
from tests.standin import StandIn
from tests.tiny import TEXTS, make_network, make_tokenizer

ROWS = [{"text": text, "label": label} for label, texts in TEXTS.items() for text in texts[:2]]
EXAMPLES = [Example(fields={"text": row["text"]}, label=row["label"]) for row in ROWS]
PROMPT = Prompt(template=TEMPLATE, examples=EXAMPLES, label_words={c: c for c in TEXTS})


@pytest.fixture(scope="module")
def model():
    return adopt_model(make_network(max_position_embeddings=128), make_tokenizer())


def spec(**keys):
    return ps.Spec(
        **{"model": "tiny", "examples": ROWS, "templates": TEMPLATE, "orderings": 3, "probes": 4}
        | keys
    )


def test_a_long_input_is_shortened_and_counted_and_the_examples_stay(model):
    rows = [{"text": "fine"}, {"text": "a very long film " * 500}]
    request, shortened = fitted_request(model, PROMPT, rows)
    assert (shortened.tolist(), request.opening) == ([False, True], PROMPT.request([]).opening)
    assert request.queries[1].startswith("Review: a very long")
    assert request.queries[1].endswith("\nSentiment:")
    assert 115 < model.lengths(request)[1] <= 128
    (alone,), (both,) = (score_prompts(model, [PROMPT], part) for part in (rows[:1], rows))
    np.testing.assert_allclose(both.log_p[:1], alone.log_p, atol=1e-5)


def test_examples_that_cannot_fit_are_refused_and_the_fixed_spec_runs(model, storage):
    long = [row | {"text": row["text"] * 9} for row in ROWS]
    with pytest.raises(InputError, match=r"take \d+ tokens and the model's window is 128"):
        ps.sweep(spec(examples=long), storage, model=model)
    backlog = [{"text": "word " * 300}, {"text": "fine"}]
    results = ps.sweep(spec(unlabelled=backlog, probes=2), storage, model=model)
    assert "1 of the probes were shortened to fit the model's window." in results.notes


def test_nan_logits_fail_the_trial_with_a_reason(storage):
    network = make_network()
    network.lm_head.weight.data[5] = np.nan
    broken = adopt_model(network, make_tokenizer())
    with pytest.raises(CandidateError, match="NaN"):
        score_prompts(broken, [PROMPT], ROWS)
    results = ps.sweep(spec(unlabelled=ROWS, format="plain"), storage, model=broken)
    assert {(t.state.name, "NaN" in t.user_attrs["error"]) for t in results.study.trials} == {
        ("FAIL", True)
    }
    with pytest.raises(StorageError, match="NaN"):
        results.export()


def test_a_tiny_model_fills_the_probing_set_for_two_fields(model):
    pairs = [{"a": row["text"], "b": "yes it is", "label": row["label"]} for row in ROWS[1:3]]
    plan = make_plan(spec(examples=pairs, templates="A: {a}\nB: {b}\nSo: {label}", probes=12))
    probes, notes = probing_set(Observer(lambda: model), plan)
    assert (len({tuple(probe.values()) for probe in probes}), notes) == (12, [])
    assert all(list(probe) == ["a", "b"] and all(probe.values()) for probe in probes)
    assert probing_set(Observer(lambda: model), plan)[0] == probes


def test_probes_keep_non_ascii_text_and_say_when_they_run_short():
    class Parrot(StandIn):
        def generate(self, requests, sampling):
            texts = [" très bon 映画 🎬", " a 0", "", " cut in half \ufffd"]
            return [[Completion(text, True) for text in texts] for _ in requests]

    probes, notes = probing_set(Observer(Parrot), make_plan(standin_spec()))
    assert sorted(probe["text"] for probe in probes) == ["cut in half", "très bon 映画 🎬"]
    assert "only 2 distinct probes of 32" in notes[0]


def test_the_papers_settings_repeat_no_trigram():
    network = make_network()
    network.model.norm.weight.data[2:] = 0  # so few tokens are ever likely that it loops
    looping = adopt_model(network, make_tokenizer())

    def repeats(bans):
        written = []
        decode = looping.encoder.decode
        with patch.object(looping.encoder, "decode", lambda t: written.append([*t]) or decode(t)):
            keys = {"no_repeat_ngrams": bans, "top_k": 1, "min_words": 1}
            probing_set(Observer(lambda: looping), make_plan(spec(generation=keys, probes=2)))
        return any(len(set(zip(t, t[1:], t[2:]))) < len(t) - 2 for t in written)

    assert repeats([])
    assert not repeats([3])


def test_proposed_label_words_join_the_users_own(model, storage):
    results = ps.sweep(spec(propose={"label_words": 2}, unlabelled=ROWS), storage, model=model)
    words = set(results.to_dataframe().label_words)
    assert len(words) == 3
    assert "negative / positive" in words


@pytest.mark.parametrize(("format_", "count"), [("auto", 1), ("both", 2)])
def test_the_format_is_chosen_or_searched(storage, format_, count):
    roomy = adopt_model(make_network(), make_tokenizer())
    ranking = ps.sweep(spec(format=format_, unlabelled=ROWS), storage, model=roomy).to_dataframe()
    assert (ranking.format.nunique(), len(ranking)) == (count, 3 * count)


def test_retrieval_shows_the_nearest_examples_first():
    texts = ["My card has not arrived.", "What is the euro worth?", "I want my money back."]
    pool = [Example(fields={"text": text}, label="positive") for text in texts]
    prompt = PROMPT.model_copy(update={"examples": tuple(pool), "retrieval": Retrieval(k=2)})
    rows = [{"text": "Please refund me."}, {"text": "The dollar exchange rate"}]
    shown = [fixed.examples for fixed, _ in fixed_prompts(prompt, rows)]
    assert [(len(each), each[0]) for each in shown] == [(2, pool[2]), (2, pool[1])]
