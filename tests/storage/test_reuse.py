"""A database pays for each score once."""

import pytest

import promptsweep as ps
from tests.conftest import standin_spec
from tests.standin import StandIn, labelled

WORDS = [{"class a": "a", "class b": "b"}, {"class a": "x", "class b": "y"}]


class Counting(StandIn):
    def __init__(self):
        super().__init__()
        self.scored, self.generated = [], 0

    def score(self, requests):
        self.scored += [(r.opening, r.labels, query) for r in requests for query in r.queries]
        return super().score(requests)

    def generate(self, requests, sampling):
        self.generated += sum(len(request.queries) for request in requests)
        return super().generate(requests, sampling)


def paid(storage, **keys):
    model, usual = (
        Counting(),
        {"racing": False, "probes": 32, "orderings": 6, "eval": labelled(10, start=50)},
    )
    return model, ps.sweep(standin_spec(**usual | keys), storage, model=model)


@pytest.mark.parametrize(
    "change",
    [{"objective": "global_entropy"}, {"calibration": "batch"}, {"racing": True}, {"top_k": 2}],
)
def test_another_way_of_selecting_costs_no_model_time(storage, tmp_path, change):
    first, _ = paid(storage, label_words=WORDS)
    assert len(first.scored) == len(set(first.scored)) > 12 * 42
    second, results = paid(storage, name="second", label_words=WORDS, **change)
    assert (second.scored, second.generated) == ([], 0)
    alone = paid(tmp_path / "alone.db", label_words=WORDS, **change)[1]
    assert results.to_dataframe().equals(alone.to_dataframe())


@pytest.mark.parametrize(
    ("change", "new"),
    [
        ({"orderings": 8}, 2 * 42),
        ({"probes": 100}, 6 * 68),
        ({"eval": labelled(15, start=50)}, 6 * 5),
    ],
)
@pytest.mark.parametrize("unlabelled", [None, labelled(200, start=100)], ids=["generated", "real"])
def test_more_work_costs_only_what_is_new(storage, change, new, unlabelled):
    keys = {"objective": "global_entropy", "unlabelled": unlabelled}
    first, _ = paid(storage, **keys)
    second, _ = paid(storage, name="second", **keys | change)
    assert len(second.scored) == new
    assert not set(first.scored) & set(second.scored)


def test_another_model_shares_nothing(storage):
    first, _ = paid(storage)
    second, _ = paid(storage, name="second", model="standin,sleep=0")
    assert len(second.scored) == len(first.scored)
