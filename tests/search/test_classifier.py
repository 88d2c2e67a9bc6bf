"""Sweeps with a real encoder and a language model that knows nothing, and what they deliver."""

import itertools

import numpy as np
import pytest

import promptsweep as ps
from promptsweep.launch.models import adopt_model
from promptsweep.search.errors import InputError
from promptsweep.search.fitting import refit
from promptsweep.search.observer import Observer
from promptsweep.search.prompts.prompt import Example
from promptsweep.search.prompts.scoring import fixed_prompts
from promptsweep.search.readout.scope import unfamiliar_note
from promptsweep.search.readout.zero_shot import CUES
from promptsweep.search.suggestions import covering, suggest_rows
from tests.conftest import standin_spec
from tests.standin import StandIn
from tests.tiny import make_network, make_tokenizer

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
THINGS = {
    "animal": ["dog", "cat", "horse", "rabbit", "tiger", "goat", "mouse", "wolf"],
    "fruit": ["apple", "pear", "mango", "plum", "banana", "cherry", "peach", "melon"],
    "vehicle": ["car", "bus", "truck", "van", "tram", "bicycle", "taxi", "scooter"],
}
FRAMES = ["a {}", "my {}", "the old {}", "one small {}", "that {}", "your {}"]


def rows(frames, first=0, last=8):
    found = itertools.product(frames, range(first, last), THINGS)
    return [{"text": frame.format(THINGS[name][i]), "label": name} for frame, i, name in found]


def inputs(labelled):
    return [{"text": row["text"]} for row in labelled]


NEW = rows(FRAMES[4:])


def sweep(folder, model=None, **keys):
    data = {"examples": rows(FRAMES[:1], last=2), "unlabelled": inputs(rows(FRAMES[1:4]))}
    spec = standin_spec(**data | {"encoder": ENCODER, "orderings": 2, "format": "plain"} | keys)
    return ps.sweep(spec, folder / "studies.db", model=model)


def accuracy(export, model=StandIn, share=1.0):
    p = export.classify(Observer(model), inputs(NEW), share).probabilities
    return np.mean([export.classes[c] == row["label"] for c, row in zip(p.argmax(1), NEW)])


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("study")).export()


def test_the_encoder_covers_for_the_model_and_at_share_0_replaces_it(export):
    assert accuracy(export) > 0.95
    assert accuracy(export, lambda: pytest.fail("the model was loaded"), 0) > 0.95
    assert export.estimate.low > 0.7


def test_a_rows_answer_does_not_depend_on_its_file(export):
    model = StandIn()
    observer = Observer(lambda: model)
    whole = export.classify(observer, inputs(NEW), 0.5)
    assert 0 < model.usage["rows"] < len(NEW)
    alone = [export.classify(observer, [row], 0.5) for row in inputs(NEW[:12])]
    assert np.vstack([a.probabilities for a in alone]) == pytest.approx(
        whole.probabilities[:12], abs=1e-5
    )


def test_the_rows_that_it_was_fitted_on_are_no_surer_than_the_estimate(tmp_path):
    backlog = inputs(rows(FRAMES[1:4]))
    examples = [row | {"label": "ab"[i % 2]} for i, row in enumerate(rows(FRAMES[:1], last=2))]
    export = sweep(tmp_path, examples=examples, probes=len(backlog)).export()
    sure = export.classify(Observer(StandIn), backlog).probabilities.max(1)
    assert sure.mean() == pytest.approx(export.estimate.value, abs=0.005)


def test_rows_of_no_class_get_low_confidence_and_a_note(export):
    topics = ["tax law", "jazz chords", "the weather", "quantum fields", "grammar", "insurance"]
    strange = [{"text": f"{ask} {t}"} for ask in ("explain", "notes on") for t in topics]
    usual, other = (export.classify(Observer(StandIn), own) for own in (inputs(NEW), strange))
    assert other.confidence.max() < np.quantile(usual.confidence, 0.2)
    assert np.median(other.confidence) < 0.5
    assert "unlike" in unfamiliar_note(other.unfamiliar)
    assert unfamiliar_note(usual.unfamiliar) is None


def test_the_encoder_answers_where_the_model_abstains(export):
    class Silent(StandIn):
        def _score(self, request):
            return np.full((len(request.queries), len(request.labels)), -np.inf)

    assert accuracy(export, Silent) == accuracy(export, share=0)


class Recording(StandIn):
    """It keeps the queries that come without examples, and answers only every other one."""

    def __init__(self, formats=("plain",)):
        super().__init__()
        self.formats, self.bare = formats, []

    def _score(self, request):
        log_p = super()._score(request)
        if not request.opening:
            self.bare += request.queries
            log_p[::2] = -np.inf
        return log_p


def test_the_model_is_asked_without_examples_only_while_fitting(tmp_path):
    export = sweep(tmp_path, model := Recording()).export()
    assert {"Review: a dog\nSentiment:", "Review: a dog This is"} < set(model.bare)
    assert len(model.bare) == CUES * sum(export.readout.training.scored)
    model.bare.clear()
    assert accuracy(export, lambda: model) > 0.95
    assert not model.bare


def test_a_model_that_only_chats_is_not_asked_without_examples(export, tmp_path):
    model = Recording(("chat",))
    assert sweep(tmp_path, model, format="chat").export().readout.training.zero_shot is None
    again = refit(export, Observer(lambda: model), [Example(fields=inputs(NEW)[0], label="animal")])
    assert again.readout.training.zero_shot is None
    assert not model.bare


def test_the_export_holds_no_unlabelled_text(export, tmp_path):
    export.save(tmp_path / "prompt.json")
    assert "the old " not in (tmp_path / "prompt.json").read_text()
    assert ps.Export.load(tmp_path / "prompt.json") == export


def test_refit_scores_only_the_new_rows_and_learns_from_them(export):
    model, pets = StandIn(), ["hamster", "guinea pig", "gerbil", "chinchilla"]
    observer = Observer(lambda: model)
    new = [Example(fields={"text": f"a {pet}"}, label="vehicle") for pet in pets]
    again = refit(export, observer, [*export.prompts[0].examples, *new, *new])
    assert model.usage["rows"] == (1 + CUES) * len(new)
    assert refit(again, observer, new) == again
    assert model.usage["rows"] == (1 + CUES) * len(new)
    asked = [{"text": "my gerbil"}]
    before, after = (c.classify(observer, asked).probabilities[0] for c in (export, again))
    assert (before.argmax(), after.argmax()) == (0, 2)
    corrected = refit(again, observer, [e.model_copy(update={"label": "animal"}) for e in new])
    assert corrected.classify(observer, asked).probabilities.argmax() == 0
    with pytest.raises(InputError, match="no class 'tool'"):
        refit(export, observer, [Example(fields={"text": "a saw"}, label="tool")])


def test_suggestions_are_doubtful_and_new_but_not_strays(export):
    strays = ["a wooden chair", "my old guitar", "one small stone", "a toy"]
    doubtful = [frame.format("horse cart") for frame in FRAMES]
    texts = ["", "a dog", "a dog", *(row["text"] for row in NEW), *strays, *doubtful]
    file, observer = [{"text": text} for text in texts], Observer(StandIn)
    best = [texts[place] for place in suggest_rows(export, observer, file, 4)]
    assert best[0] in doubtful and not set(best) & set(strays)
    assert sorted(suggest_rows(export, observer, file, 1000)) == list(range(3, len(texts)))


def test_one_suggestion_stands_for_its_group():
    groups = np.array([0, 0, 0, 1, 1, 2])
    reach = np.where(groups[:, None] == groups, 0.9, 0).astype(np.float32)
    assert list(groups[covering(reach, np.ones(6), 3)]) == [0, 1, 2]


def test_renaming_and_reordering_the_classes_changes_nothing(export, tmp_path):
    class ByWord(StandIn):
        def _score(self, request):
            return super()._score(request)[:, np.argsort(np.argsort(request.labels))]

    names = {"vehicle": "1", "animal": "2", "fruit": "3"}
    examples = [row | {"label": names[row["label"]]} for row in rows(FRAMES[:1], last=2)]
    words = {new: old for old, new in names.items()}
    renamed = sweep(tmp_path, ByWord(), examples=examples, label_words=words).export()
    ours = export.classify(Observer(StandIn), inputs(NEW))
    theirs = renamed.classify(Observer(ByWord), inputs(NEW))
    assert theirs.probabilities[:, [1, 2, 0]] == pytest.approx(ours.probabilities, abs=1e-3)


@pytest.mark.parametrize("labelled", [[], ["animal", "fruit"]])
def test_a_class_needs_no_example(tmp_path, labelled):
    examples = [row for row in rows(FRAMES[:1], last=2) if row["label"] in labelled] or None
    classes = {"animal": "a living creature", "fruit": "", "vehicle": "road transport"}
    assert accuracy(sweep(tmp_path, examples=examples, classes=classes).export()) > 0.85


def test_an_export_with_hidden_states_runs_where_there_are_none(tmp_path):
    local = adopt_model(make_network(), make_tokenizer())
    export = sweep(tmp_path, local, probes=16).export()
    assert set(export.readout.heads) == {"encoder", "states"}
    assert accuracy(export, lambda: local) > 0.9
    local.gives_states = False
    assert accuracy(export, lambda: local) > 0.9


def test_a_share_needs_an_encoder(tmp_path):
    with pytest.raises(InputError, match="`encoder`"):
        accuracy(sweep(tmp_path, encoder=None).export(), share=0.5)


def test_the_other_finishers_count_only_with_consensus(export, tmp_path):
    assert sweep(tmp_path, consensus=False).export().readout == export.readout
    assert sweep(tmp_path, name="all", consensus=True).export().readout != export.readout


@pytest.mark.parametrize("readout", ["auto", "none"])
def test_many_classes_are_shortlisted_and_raced(tmp_path, readout):
    things = [thing for own in THINGS.values() for thing in own]
    examples, unlabelled, new = (
        [{"text": frame.format(thing), "label": thing} for frame in frames for thing in things]
        for frames in (FRAMES[:2], FRAMES[2:5], FRAMES[5:])
    )
    keys = {"examples": examples, "unlabelled": inputs(unlabelled), "readout": readout}
    results = sweep(tmp_path, orderings=6, **keys)
    assert set(results.to_dataframe().state) == {"complete", "pruned"}
    for shown, (row,) in fixed_prompts(results.best, inputs(new)):
        assert sorted(example.label for example in shown.examples) == shown.classes
        assert len(shown.classes) == 5 and row["text"].split()[-1] in shown.classes
    results.export().save(tmp_path / "prompt.json")
    found = ps.predict(tmp_path / "prompt.json", inputs(new))
    if readout == "auto":
        assert list(found.prediction) == things
    else:
        assert ((found.filter(like="p_") > 0).sum(axis=1) == 5).all()
