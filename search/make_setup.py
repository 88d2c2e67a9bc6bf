"""Makes a study's setup: checks that the examples fit, then fills the probing set and the axes."""

import contextlib

import numpy as np

from promptsweep.search.calibration.anchors import find_anchors
from promptsweep.search.errors import CandidateError, InputError
from promptsweep.search.models.base import Format, Model
from promptsweep.search.plan import Plan, Setup, random_stream
from promptsweep.search.probes.generation import generate_probes
from promptsweep.search.prompts.prompt import Fields
from promptsweep.search.prompts.scoring import LEAST_ROOM, room_left, score_prompts, too_long
from promptsweep.search.selection.label_check import check_label_words
from promptsweep.search.selection.selector import Selector
from promptsweep.search.space.axes import first_candidate, own_label_words
from promptsweep.search.space.proposals import propose_label_words, propose_paraphrases

AUDITION = (3, 32)  # the orderings and probes on which `format: auto` compares the formats


def make_setup(model: Model, plan: Plan) -> Setup:
    formats = allowed_formats(model, plan)
    check_fit(model, plan, formats)
    probes, notes = (list(plan.unlabelled), []) if plan.unlabelled else generate_probes(model, plan)
    if plan.settings.format == "auto" and len(formats) > 1:
        formats = (_better_format(model, plan, probes),)
    label_words = (*own_label_words(plan), *propose_label_words(model, plan))
    setup = Setup(
        identity=model.identity,
        dtype=model.dtype,
        probes=tuple(probes),
        formats=formats,
        label_words=label_words,
        label_checks=check_label_words(model, plan, label_words, formats[0]),
        paraphrases=propose_paraphrases(model, plan),
        notes=tuple(notes),
    )
    anchors = find_anchors(model, plan, setup) if Selector(plan).estimates_mix else ()
    return setup.model_copy(update={"anchors": anchors})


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
    if model.window is None or plan.settings.retrieval:
        return
    own = first_candidate(plan)
    prompts = [plan.prompt(own.model_copy(update={"format": format_})) for format_ in formats]
    room = max(room_left(model, prompt) for prompt in prompts)
    if room < LEAST_ROOM:
        raise InputError(too_long(model.window, room))


def _better_format(model: Model, plan: Plan, probes: list[Fields]) -> Format:
    """The format whose prompts rank higher in a short sweep."""
    own, random = first_candidate(plan), random_stream(plan.settings.seed, "format")
    orders = [tuple(random.permutation(own.order).tolist()) for _ in range(AUDITION[0])]
    sample = [probes[i] for i in random.permutation(len(probes))[: AUDITION[1]]]
    rows = [*plan.content_free, *(row.fields for row in plan.tuning), *sample]
    scores = {}
    for format_ in model.formats:
        shown = [own.model_copy(update={"format": format_, "order": order}) for order in orders]
        with contextlib.suppress(CandidateError):
            found = [s.log_p for s in score_prompts(model, list(map(plan.prompt, shown)), rows)]
            if all(np.isfinite(plan.split(log_p)[2]).any() for log_p in found):
                scores[format_] = found
    if len(scores) < 2:
        return next(iter(scores), model.formats[0])
    ranks = Selector(plan).rank([log_p for found in scores.values() for log_p in found])
    return list(scores)[int(ranks.reshape(len(scores), -1).mean(1).argmax())]
