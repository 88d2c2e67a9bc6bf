import pandas as pd
import pytest

import promptsweep as ps
from promptsweep.search.errors import InputError
from promptsweep.search.spec.make_plan import make_plan
from promptsweep.search.spec.presets import preset_names
from promptsweep.search.spec.yaml_file import read_specs
from tests.conftest import TEMPLATE, standin_spec
from tests.standin import labelled

BASE = 'model: m\nexamples: train.csv\ntemplates: ["{text} is {label}"]\n'


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "reviews.yaml"
    path.write_bytes(text.encode(encoding))
    return read_specs(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_defaults_and_relative_paths(tmp_path, encoding):
    (spec,) = read(tmp_path, (BASE + "eval:\nracing: no\n").replace("\n", "\r\n"), encoding)
    assert (spec.name, spec.eval, spec.racing, spec.orderings) == ("reviews", None, False, 24)
    assert spec.examples.path == tmp_path / "train.csv"


def test_label_words_are_strings_as_typed(tmp_path):
    words = "label_words:\n  - {1: yes, 01: no, true: off, null: True, 1.10: 010, x: null}\n"
    (spec,) = read(tmp_path, BASE + words + 'separator: " "\norderings: [[1, 0]]')
    typed = {"1": "yes", "01": "no", "true": "off", "null": "True", "1.10": "010", "x": "null"}
    assert (spec.label_words, spec.separator, spec.orderings) == ((typed,), " ", ((1, 0),))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "probs: 3", "Did you mean `probes`"),
        (BASE + "probes: many", "`probes`: Input should be a valid integer"),
        (BASE + "probes: 1000000", "20000"),
        (BASE + "orderings: 0", "give a count"),
        (BASE + "model: again", "line 4: a key is repeated"),
        (BASE + "separator: '\\n'", "line 4: .n is a line break only"),
        (BASE + "seed: []", "empty list"),
        (BASE + "\tseed: 1", "line 4"),
        (BASE + "label_words: [{a: x, b: x}]", "different word"),
        (BASE + "edits: {}", "needs `instructions`"),
        (BASE + "x: &a [*a]", "anchors"),
        (BASE.replace("{label}", "it"), "one {label}"),
        (BASE.replace("{text}", "{text"), "lone"),
        (BASE.replace('"]', '", "{body} {label}"]'), "same columns"),
        (BASE.replace("model: m\n", ""), "`model`: this key is required"),
        ("text,label\na,b\n", "key: value"),
        ("model: m\ntask: sst3", "Unknown task"),
    ],
)
def test_a_faulty_spec_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_an_error_does_not_repeat_a_pasted_key(tmp_path):
    with pytest.raises(InputError, match="unknown key") as caught:
        read(tmp_path, BASE + "endpoint: {url: 'http://localhost/v1', api_key: sk-secret}")
    assert "sk-secret" not in str(caught.value)


def test_lists_make_a_suite(tmp_path):
    specs = read(tmp_path, "model: [a, b]\ntask: all\nseed: [1, 2]\ngeneration: paper")
    assert len(specs) == 2 * len(preset_names()) * 2 == 44
    trec = next(spec for spec in specs if spec.name == "reviews/b/trec/seed-2")
    assert (trec.model, trec.seed, trec.generation.temperature) == ("b", 2, 0.5)
    assert trec.examples.classes["ABBR"] == "expression"


def test_every_preset_reads_a_folder_of_the_papers_data(tmp_path, shared_data):
    specs = read(tmp_path, f"model: m\ntask: all\ndata: {shared_data / 'paper'}\nunlabelled: task")
    assert [len(make_plan(spec).classes) for spec in specs] == [2, 5, 14, 2, 2, 2, 2, 6, 4, 2, 3]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"examples": labelled(4, "a")}, "only the class"),
        ({"label_words": [{"class a": "x", "other": "y"}]}, "names .'other'."),
        ({"class_prior": {"class a": 1}}, "lacks .'class b'."),
        ({"orderings": [[0, 1, 2, 2]]}, "each of 0 to 3"),
        ({"examples": labelled(24), "orderings": "all"}, "set a budget"),
        ({"objective": "entropy"}, "Unknown objective"),
        ({"calibration": "no.such:thing"}, "Cannot import"),
        ({"sampler": "best"}, "Unknown sampler"),
        ({"eval": labelled(3, "abc")}, "class c"),
        ({"eval": labelled(9, start=50), "tuning": labelled(2, start=50)}, "shares 2"),
    ],
)
def test_data_that_does_not_suit_the_spec_is_refused_before_anything_is_stored(
    tmp_path, keys, message
):
    with pytest.raises(InputError, match=message):
        ps.sweep(standin_spec(**keys), tmp_path / "s.db")
    assert not list(tmp_path.iterdir())


def test_numbered_classes_can_be_named_by_number():
    rows = pd.DataFrame({"text": ["a", "b"], "label": [1, 0]})
    spec = ps.Spec(model="m", examples=rows, templates=TEMPLATE, label_words={1: "yes", 0: "no"})
    assert make_plan(spec).classes == ("1", "0")


def test_in_memory_data_gives_the_same_plan():
    import datasets

    rows = labelled(6)
    plans = [
        make_plan(ps.Spec(model="m", examples=data, unlabelled=data, templates=TEMPLATE))
        for data in (rows, pd.DataFrame(rows), datasets.Dataset.from_list(rows))
    ]
    assert plans[0] == plans[1] == plans[2]
    assert all(list(probe) == ["text"] for probe in plans[0].unlabelled)
