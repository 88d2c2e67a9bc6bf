"""Turns a spec into a plan: reads and checks its data, and draws from it."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from promptsweep.search.data import readers
from promptsweep.search.errors import InputError
from promptsweep.search.plan import Plan, random_stream
from promptsweep.search.prompts.prompt import Example, Fields
from promptsweep.search.selection.selector import Selector
from promptsweep.search.space.axes import check_space
from promptsweep.search.space.examples import Draw, draw_examples
from promptsweep.search.space.samplers import sampler_class
from promptsweep.search.spec.keys import Spec
from promptsweep.search.spec.settings import Settings
from promptsweep.search.values import digest

MAX_LABELLED = 200_000

Fitter = Callable[[Settings, Sequence[Example]], Callable[[Draw], bool]]


def make_plan(spec: Spec, fitter: Fitter | None = None) -> Plan:
    """``fitter`` makes the window test for `fit_examples`; without it, every draw passes."""
    settings = Settings(**{key: getattr(spec, key) for key in Settings.model_fields})
    examples = readers.read_labelled(spec.examples, spec.fields, spec.label_column, spec.encoding)[
        0
    ]
    classes = _classes(settings, examples)
    fits = fitter(settings, examples) if fitter and spec.fit_examples else None
    draws, notes = draw_examples(examples, settings, fits)
    places = {row: place for place, row in enumerate(sorted(set().union(*draws)))}
    unlabelled: list[Fields] = []
    if spec.unlabelled is not None:
        unlabelled, _ = readers.read_inputs(spec.unlabelled, spec.fields, spec.encoding)
    plan = Plan(
        settings=settings,
        task=spec.task or spec.name.split("/")[0],
        classes=classes,
        examples=tuple(examples[row] for row in places),
        example_sets=tuple(tuple(places[row] for row in draw) for draw in draws),
        unlabelled=_probes(unlabelled, settings),
        origin={
            "examples": digest([(example.fields, example.label) for example in examples]),
            "unlabelled": digest(unlabelled),
            "model": _folder_digest(spec.model) or spec.model,
        },
        notes=tuple(notes),
    )
    if spec.tuning is not None:
        plan = plan.model_copy(update={"tuning": read_labelled(spec.tuning, plan, spec.encoding)})
    check_space(plan)
    # A misspelt objective, calibration or sampler fails here, before any model work.
    Selector(plan)
    sampler_class(spec.sampler)
    return plan


def split_plan(plan: Plan) -> Plan | None:
    """The paper's split-training-set baseline: half of the examples are shown, half choose."""
    members = sorted(plan.example_sets[0], key=lambda row: plan.examples[row].label)
    shown, held = sorted(members[::2]), sorted(members[1::2])
    if {plan.examples[row].label for row in shown} != set(plan.classes):
        return None
    keys: dict[str, Any] = {"racing": False, "calibration": "none", "edits": None}
    if isinstance(plan.settings.orderings, tuple):
        keys["orderings"] = len(plan.settings.orderings)
    return plan.model_copy(
        update={
            "role": "split",
            "settings": plan.settings.model_copy(update=keys),
            "example_sets": (tuple(shown),),
            "tuning": tuple(plan.examples[row] for row in held),
            "unlabelled": tuple(plan.examples[row].fields for row in held),
        }
    )


def read_labelled(
    source: Any, plan: Plan, encoding: str | None = None, limit: int | None = None
) -> tuple[Example, ...]:
    """Evaluation or tuning rows, whose classes must be the study's."""
    fields, label = plan.settings.fields, plan.settings.label_column
    rows = readers.read_labelled(source, fields, label, encoding, plan.classes).examples
    if limit:  # the same rows for every seed, as in the paper
        rows = [rows[i] for i in sorted(random_stream(0, "eval").permutation(len(rows))[:limit])]
    where = getattr(source, "path", "The labelled data")
    if len(rows) > MAX_LABELLED:
        raise InputError(f"{where} has over {MAX_LABELLED:,} rows. Set `eval_rows` to sample it.")
    if unknown := sorted({row.label for row in rows} - set(plan.classes)):
        raise InputError(
            f"{where} has the label {unknown[0]!r}, which no example has. "
            f"Rename it, or add examples of it. The classes are {list(plan.classes)}."
        )
    tuned = {digest(row.fields) for row in plan.tuning} if plan.role == "search" else set()
    if tuned and (shared := sum(digest(row.fields) in tuned for row in rows)):
        raise InputError(f"{where} shares {shared} row(s) with `tuning`. Keep the two apart.")
    return tuple(rows)


def _classes(settings: Settings, examples: Sequence[Example]) -> tuple[str, ...]:
    found = sorted({example.label for example in examples})
    if len(found) < 2:
        raise InputError(f"The examples have only the class {found}. At least two are needed.")
    mappings: list[tuple[str, Any]] = [("label_words", words) for words in settings.label_words]
    for key, mapping in [*mappings, ("class_prior", settings.class_prior)]:
        if mapping is not None and sorted(mapping) != found:
            raise InputError(
                f"`{key}` names the classes {sorted(mapping)}, but the examples have "
                f"{found[:50]}. Name each of those once."
            )
    return tuple(settings.label_words[0] if settings.label_words else found)


def _probes(rows: Sequence[Fields], settings: Settings) -> tuple[Fields, ...]:
    if len(rows) <= settings.probes and not settings.racing:
        return tuple(rows)
    # A race starts on the first probes, and a file may be sorted by class.
    drawn = random_stream(settings.seed, "probes").permutation(len(rows))[: settings.probes]
    return tuple(rows[row] for row in drawn)


def _folder_digest(model: str) -> str | None:
    """Changes with a model folder's contents, not with its place. Large files are sampled."""
    if not Path(model, "config.json").is_file():
        return None
    hashed = hashlib.sha256()
    for path in sorted(Path(model).iterdir()):
        if path.suffix in (".safetensors", ".bin") or path.name in (
            "config.json",
            "tokenizer.json",
        ):
            size = path.stat().st_size
            with path.open("rb") as file:
                for offset in range(0, size, max(4096, size // 64)):
                    file.seek(offset)
                    hashed.update(file.read(4096))
    return hashed.hexdigest()[:24]
