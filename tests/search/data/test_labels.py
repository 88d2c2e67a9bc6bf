import pytest

from promptsweep.search.data.labels import combined_labels, same_label
from promptsweep.search.data.readers import read_labelled


def read(labels, classes=()):
    rows = [{"text": "a", "label": label} for label in labels]
    examples, _, notes = read_labelled(rows, ["text"], "label", classes=classes)
    return [example.label for example in examples], notes


@pytest.mark.parametrize(
    "pair", ["1 1.0", "-1 -1,00", "TRUE true", "Billing. billing", "\uff42 b", "é e\u0301"]
)
def test_spellings_of_one_label(pair):
    assert same_label(*pair.split())


@pytest.mark.parametrize("pair", ["1 01", "1.1 1.10", "1 1.000", "1 10", "None NA", "a_b ab"])
def test_different_labels(pair):
    assert not same_label(*pair.split())


def test_the_plainest_and_commonest_spelling_names_the_class():
    labels, [note] = read(["1.0", "1.0", "1", "Billing ", "billing", "billing", "2.0"])
    assert labels == ["1", "1", "1", "billing", "billing", "billing", "2.0"]
    assert "3 label(s) were respelled" in note


def test_known_classes_give_the_spelling():
    labels, _ = read(["1", True, "IT", "it", "New"], classes=["1.0", "TRUE", "IT", "it"])
    assert labels == ["1.0", "TRUE", "IT", "it", "New"]


@pytest.mark.parametrize(
    ("labels", "combined"),
    [
        (["a", "b", "a; b"], ["a; b"]),
        (["a", "b", "B#a#c"], ["B#a#c"]),
        (["a|b", "b|a", "b|c", "a|c"], ["a|b", "b|a", "b|c", "a|c"]),
        (["Bills, refunds and tax", "Bills", "C#", "C"], []),
        ([f"{a}#{b}" for a in ("Food", "Drinks", "Room") for b in ("Price", "Quality")], []),
        (["Billing|Refund", "Billing|Tax", "Billing", "Shipping|Late"], []),
    ],
)
def test_several_labels_in_one_cell(labels, combined):
    assert combined_labels(labels) == combined
    assert combined_labels(labels, classes=combined) == []
