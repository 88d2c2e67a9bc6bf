"""The presets on tables laid out like their hub copies, which the tests cannot reach."""

import datasets
import pytest

from promptsweep.search.space.axes import first_candidate
from promptsweep.search.spec.labelled_rows import read_evaluation
from promptsweep.search.spec.make_plan import make_plan
from promptsweep.search.spec.presets import preset_names
from promptsweep.search.spec.yaml_file import read_specs

POLARITY = ["negative", "positive"]
DBPEDIA = (
    "Company EducationalInstitution Artist Athlete OfficeHolder MeanOfTransportation Building "
    "NaturalPlace Village Animal Plant Album Film WrittenWork"
)
SST5 = ["very negative", "negative", "neutral", "positive", "very positive"]
# A data set's text columns, the column that holds its classes, and their names in order of id.
HUB = {
    ("nyu-mll/glue", "sst2"): (["sentence"], "label", POLARITY),
    ("SetFit/sst5", None): (["text"], "label_text", SST5),
    ("fancyzhx/dbpedia_14", None): (["title", "content"], "label", DBPEDIA.split()),
    ("cornell-movie-review-data/rotten_tomatoes", None): (["text"], "label", ["neg", "pos"]),
    ("SetFit/CR", None): (["text"], "label_text", POLARITY),
    ("jxm/mpqa", None): (["sentence"], None, POLARITY),
    ("SetFit/subj", None): (["text"], "label_text", ["objective", "subjective"]),
    ("SetFit/TREC-QC", None): (
        ["text"],
        "label_coarse_original",
        ["DESC", "ENTY", "ABBR", "HUM", "NUM", "LOC"],
    ),
    ("fancyzhx/ag_news", None): (["text"], "label", ["World", "Sports", "Business", "Sci/Tech"]),
    ("nyu-mll/glue", "rte"): (
        ["sentence1", "sentence2"],
        "label",
        ["entailment", "not_entailment"],
    ),
    ("aps/super_glue", "cb"): (
        ["premise", "hypothesis"],
        "label",
        ["entailment", "contradiction", "neutral"],
    ),
}
# The hub's name of one class of each task, and the word that the paper shows for it.
MEANINGS = {
    "sst2": ("negative", "negative"),
    "sst5": ("negative", "bad"),
    "dbpedia": ("OfficeHolder", "politics"),
    "mr": ("pos", "positive"),
    "cr": ("positive", "positive"),
    "mpqa": ("positive", "positive"),
    "subj": ("objective", "objective"),
    "trec": ("ABBR", "expression"),
    "agnews": ("Sci/Tech", "technology"),
    "rte": ("entailment", "True"),
    "cb": ("neutral", "neither"),
}


def load_dataset(name, config, split):
    texts, column, classes = HUB[name, config]
    ids = [row % len(classes) for row in range(300)]
    cells = [f"{split}|{classes[i]}|{row}" for row, i in enumerate(ids)]
    table = datasets.Dataset.from_dict(dict.fromkeys(texts, cells) | {"label": ids})
    if column == "label":
        return table.cast_column("label", datasets.ClassLabel(names=classes))
    return table.add_column(column, [classes[i] for i in ids]) if column else table


@pytest.mark.parametrize("task", preset_names())
def test_classes_map_by_name_and_evaluation_has_its_own_split(task, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    (tmp_path / "spec.yaml").write_text(f"model: m\ntask: {task}\nunlabelled: task")
    (spec,) = read_specs(tmp_path / "spec.yaml")
    plan = make_plan(spec)
    rows = read_evaluation(spec.eval, plan, limit=spec.eval_rows).examples
    words = plan.prompt(first_candidate(plan)).label_words
    found = {(*row.fields[spec.fields[0]].split("|")[:2], words[row.label]) for row in rows}
    assert len(rows) == 256
    assert len(found) == len(plan.classes)
    assert MEANINGS[task] in {(name, word) for split, name, word in found if split != "train"}
    assert all(probe[spec.fields[0]].startswith("train|") for probe in plan.unlabelled)
