"""Makes a study's setup: checks that the examples fit, then fills the probing set and the axes."""

import contextlib

import numpy as np

from promptsweep.search.errors import CandidateError, InputError
from promptsweep.search.models.base import Format, Model
from promptsweep.search.models.identity import Identity
from promptsweep.search.observations import row_keys
from promptsweep.search.observer import Observer
from promptsweep.search.plan import Plan, Setup, random_stream
from promptsweep.search.probes.probing_set import probing_set
from promptsweep.search.prompts.per_input import USUAL_SHORTLIST
from promptsweep.search.prompts.prompt import Fields
from promptsweep.search.prompts.scoring import LEAST_ROOM, room_left, too_long
from promptsweep.search.selection.drift import measure_drift
from promptsweep.search.selection.label_check import check_label_words
from promptsweep.search.selection.selector import DEFAULT_OBJECTIVE, Selector
from promptsweep.search.space.axes import first_candidate, own_label_words
from promptsweep.search.space.examples import MANY_CLASSES
from promptsweep.search.space.proposals import propose_label_words, propose_paraphrases

# What `format: auto` compares the formats on: a twelfth of a default sweep for each.
FORMAT_ORDERINGS, FORMAT_PROBES = 3, 32


def make_setup(observer: Observer, plan: Plan) -> Setup:
    formats = allowed_formats(observer.model, plan)
    check_fit(observer.model, plan, formats)
    probes, notes = probing_set(observer, plan)
    if plan.settings.format == "auto" and len(formats) > 1:
        formats = (_better_format(observer, plan, probes),)
    label_words = (*own_label_words(plan), *propose_label_words(observer, plan))
    return Setup(
        identity=Identity.of(observer.model),
        model_key=observer.model_key,
        probes=tuple(probes),
        formats=formats,
        label_words=label_words,
        label_checks=check_label_words(observer, plan, label_words, formats[0]),
        paraphrases=propose_paraphrases(observer, plan),
        drift=measure_drift(observer, plan, probes, formats[0]) if plan.settings.endpoint else 0,
        notes=tuple(notes),
    )


def allowed_formats(model: Model, plan: Plan) -> tuple[Format, ...]:
    wanted = plan.settings.format
    if wanted == "auto" or wanted == "both":
        return model.formats
    if wanted not in model.formats:
        raise InputError(
            f"{plan.settings.model} cannot score the {wanted} format. "
            f"Set `format: {model.formats[0]}`."
        )
    return (wanted,)


def check_fit(model: Model, plan: Plan, formats: tuple[Format, ...]) -> None:
    """Refuse when the user's own prompt fits in no format. Other candidates fail one by one."""
    if model.window is None or plan.settings.retrieval or plan.shortlist:
        return
    own = first_candidate(plan)
    prompts = [plan.prompt(own.model_copy(update={"format": format_})) for format_ in formats]
    room = max(room_left(model, prompt) for prompt in prompts)
    if room < LEAST_ROOM:
        raise InputError(f"{too_long(model.window, room)} {_way_to_fit(plan)}")


def _way_to_fit(plan: Plan) -> str:
    settings, fixes = plan.settings, []
    if len(plan.example_sets[0]) > len(plan.classes):
        can_fit = not (settings.fit_examples or settings.endpoint or ":" in str(settings.backend))
        fixes += ["set `fit_examples: true`"] * can_fit + ["lower `shots_per_class`"]
    if len(plan.classes) > MANY_CLASSES and not settings.encoder:
        fixes += ["name an `encoder` so that each input is offered only its nearest classes"]
    if not settings.encoder and len(plan.classes) > USUAL_SHORTLIST:
        fixes.insert(0, "name an `encoder` so that each input is offered only a few classes")
    fixes += ["shorten the examples", "use a model with a longer window"]
    return f"To fix that, {', '.join(fixes[:-1])} or {fixes[-1]}."


def _better_format(observer: Observer, plan: Plan, probes: list[Fields]) -> Format:
    """The format whose prompts do better in a short sweep.

    It goes by the default objective, so that a study that changes only its objective or its
    calibration keeps the format, and with it the stored scores.
    """
    usual = {"objective": DEFAULT_OBJECTIVE, "calibration": "auto", "class_prior": None}
    plan = plan.model_copy(update={"settings": plan.settings.model_copy(update=usual)})
    own, random = first_candidate(plan), random_stream(plan.settings.seed, "format")
    orders = [tuple(random.permutation(own.order).tolist()) for _ in range(FORMAT_ORDERINGS)]
    # Sorting by key shuffles the probes in a way that does not depend on their order.
    sample = [row for _, row in sorted(dict(zip(row_keys(probes), probes)).items())]
    rows = [*(row.fields for row in plan.tuning), *sample[:FORMAT_PROBES]]
    selector, merits = Selector(plan), {}
    for format_ in observer.model.formats:
        shown = [own.model_copy(update={"format": format_, "order": order}) for order in orders]
        with contextlib.suppress(CandidateError):
            seen = observer.observe(list(map(plan.prompt, shown)), rows)
            found = [selector.assess(each, own.words) for each in seen]
            merits[format_] = tuple(np.mean([each.merit for each in found], axis=0))
    return max(merits, key=merits.__getitem__, default=observer.model.formats[0])
