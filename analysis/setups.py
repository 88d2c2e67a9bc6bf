"""Which studies belong together. A setup is the studies that differ only in task and seed."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from promptsweep.search.values import digest
from promptsweep.storage.database.connection import Database
from promptsweep.storage.studies import Study, read_evaluation

type Facets = dict[str, str]

# These are part of what a task is. They may differ between a setup's tasks, never within one.
TASK_SETTINGS = (
    "shots_per_class",
    "templates",
    "label_words",
    "label_column",
    "separator",
    "instructions",
    "class_prior",
    "generation",
)
_WITHIN_A_TASK = ("examples", "unlabelled", "tuning", "eval", "scored with")


def setup_names(studies: Sequence[tuple[Database, Study]]) -> list[str]:
    """Each study's setup: its suite and model, and whatever else tells it from a namesake."""
    facets = [_facets(db, study) for db, study in studies]
    own = (*TASK_SETTINGS, *_WITHIN_A_TASK)
    keys = [{name: text for name, text in each.items() if name not in own} for each in facets]

    def cells() -> Iterable[list[int]]:
        found = defaultdict(list)
        for i, (_, study) in enumerate(studies):
            found[digest(keys[i]), study.plan.task].append(i)
        return found.values()

    for members in cells():
        for name in differing([facets[i] for i in members]):
            for i in members:
                if name in facets[i]:
                    keys[i][name] = facets[i][name]
    for members in cells():  # two runs of one seed are not two seeds
        if len({studies[i][1].plan.settings.seed for i in members}) < len(members):
            for i in members:
                keys[i] |= {"study": studies[i][1].name, "storage": studies[i][0].name}

    namesakes = defaultdict(list)
    for key in keys:
        namesakes[key["suite"], key["model"]].append(key)
    telling = {
        title: differing([dict.fromkeys((*own, "study"), "") | key for key in alike])
        for title, alike in namesakes.items()
    }
    names = []
    for key in keys:
        title = key["suite"], key["model"]
        details = [f"{name}: {key[name]}" for name in telling[title] if name in key]
        names.append(", ".join(filter(None, [*title, *details])))
    return names


def differing(facets: Sequence[Facets]) -> list[str]:
    """The keys that have more than one value."""
    names = dict.fromkeys(name for each in facets for name in each)
    return [name for name in names if len({each[name] for each in facets if name in each}) > 1]


def setting_texts(study: Study) -> Facets:
    values = study.plan.settings.model_dump(mode="json", exclude={"seed"})
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in values.items()
    }


def _facets(db: Database, study: Study) -> Facets:
    plan = study.plan
    suite = f"/{study.name}/"
    for part in (f"seed-{plan.settings.seed}", plan.task, plan.settings.model):
        before, found, after = suite.rpartition(f"/{part}/")
        suite = f"{before}/{after}" if found else suite
    facets = setting_texts(study) | {
        "suite": suite.strip("/"),
        "weights": digest(plan.origin.get("model"))[:8],
        "probed with": "real inputs" if plan.unlabelled else "generated inputs",
        "selects on": "labels" if plan.tuning else "probes",
        "examples": plan.origin.get("examples", "")[:8],
        "unlabelled": plan.origin.get("unlabelled", "")[:8],
        "tuning": digest([(row.fields, row.label) for row in plan.tuning])[:8],
    }
    # A study that is still to be started or evaluated is a missing seed, not another setup.
    if study.setup:
        facets["scored with"] = study.setup.identity.description
    if evaluation := read_evaluation(db, study):
        facets["eval"] = digest([evaluation.inputs, evaluation.labels])[:8]
    return facets
