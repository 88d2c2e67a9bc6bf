"""Turns a spec into a plan: reads and checks its data, and draws from it."""

from collections.abc import Callable, Sequence
from typing import Any

from promptsweep.search.data.readers import read_inputs
from promptsweep.search.models.identity import model_origin
from promptsweep.search.plan import Plan, random_stream
from promptsweep.search.prompts.per_input import USUAL_SHORTLIST, Shortlist
from promptsweep.search.prompts.prompt import Example, Fields
from promptsweep.search.readout.rows import MOST_LABELLED, MOST_SCORED_EXAMPLES
from promptsweep.search.selection.selector import Selector
from promptsweep.search.space.axes import check_space
from promptsweep.search.space.examples import MANY_CLASSES, Draw, draw_examples, fits_window
from promptsweep.search.space.samplers import make_sampler
from promptsweep.search.spec.classes import with_classes
from promptsweep.search.spec.keys import Spec
from promptsweep.search.spec.labelled_rows import read_examples, read_tuning
from promptsweep.search.spec.settings import Settings
from promptsweep.search.values import digest

# The plan is stored with the study and read by every worker, so larger files are sampled.
MOST_UNLABELLED, MOST_UNSHOWN = 4096, MOST_LABELLED

type Fitter = Callable[[Settings, Sequence[Example]], Callable[[Draw], bool]]


def make_plan(spec: Spec, fitter: Fitter | None = None) -> Plan:
    """``fitter`` makes the window test for `fit_examples`; without it, every draw passes."""
    examples, unlabelled, data_notes = read_examples(spec)
    settings = Settings(**{key: getattr(spec, key) for key in Settings.model_fields})
    settings, classes = with_classes(settings, examples)
    draws, notes, shortlist = _draw(settings, len(classes), examples, fitter)
    places = {row: place for place, row in enumerate(sorted(set().union(*draws)))}
    unshown = [] if spec.few_shot else [row for row in range(len(examples)) if row not in places]
    if unshown and not shortlist:
        data_notes.append(_shown_note(settings, len(draws[0]), len(examples)))
    if len(unshown) > MOST_UNSHOWN:
        unshown = sorted(
            random_stream(settings.seed, "unshown").permutation(unshown)[:MOST_UNSHOWN]
        )
    if spec.unlabelled is not None:
        inputs, found = read_inputs(spec.unlabelled, spec.fields, spec.encoding)
        unlabelled, data_notes = [*inputs, *unlabelled], [*data_notes, *found]
    plan = Plan(
        settings=settings,
        task=spec.task or spec.name.split("/")[0],
        classes=classes,
        examples=tuple(examples[row] for row in places),
        example_sets=tuple(tuple(places[row] for row in draw) for draw in draws),
        shortlist=shortlist,
        unshown=tuple(examples[row] for row in unshown),
        unlabelled=_shuffled(unlabelled, settings),
        origin={
            "examples": digest([(example.fields, example.label) for example in examples]),
            "unlabelled": digest(unlabelled),
            "model": model_origin(spec.model),
            "few_shot": str(spec.few_shot),
        },
        notes=tuple(notes),
        data_notes=tuple(dict.fromkeys(data_notes)),
    )
    if spec.tuning is not None:
        plan = plan.model_copy(update={"tuning": read_tuning(spec.tuning, plan, spec.encoding)})
    check_space(plan)
    # A misspelt objective, calibration or sampler fails here, before any model work.
    Selector(plan)
    make_sampler(settings, 0, {})
    return plan


def _draw(
    settings: Settings, classes: int, examples: Sequence[Example], fitter: Fitter | None
) -> tuple[list[Draw], list[str], Shortlist | None]:
    """With an encoder, classes that are many or overflow the window are shortlisted."""
    encoder = None if settings.retrieval or classes <= USUAL_SHORTLIST else settings.encoder
    if not (encoder and classes > MANY_CLASSES):
        fits = fitter(settings, examples) if fitter and fits_window(settings, examples) else None
        draws, notes = draw_examples(examples, settings, fits)
        if not (encoder and fits) or all(map(fits, draws)):
            return draws, notes, None
    note = f"each input is offered its {USUAL_SHORTLIST} nearest of the {classes} classes"
    return draw_examples(examples, settings, pool=True)[0], [note], Shortlist(encoder=encoder)


def _shown_note(settings: Settings, shown: int, total: int) -> str:
    learnt = min(total, MOST_LABELLED if settings.encoder else MOST_SCORED_EXAMPLES)
    rest = f"the classifier learns from {'all' if learnt == total else f'{learnt:,}'} of them"
    if not settings.fits_readout:
        rest = "without a read-out, the others are not used"
    return f"A prompt shows {shown} of the {total:,} labelled rows; {rest}."


def split_plan(plan: Plan) -> Plan | None:
    """The paper's split-training-set baseline: half of the examples are shown, half choose."""
    members = sorted(plan.example_sets[0], key=lambda row: plan.examples[row].label)
    shown, held = sorted(members[::2]), sorted(members[1::2])
    if {plan.examples[row].label for row in shown} != set(plan.classes):
        return None
    keys: dict[str, Any] = {"racing": False, "calibration": "none", "edits": None}
    keys |= {"readout": "none", "encoder": None, "baseline": None}
    if isinstance(plan.settings.orderings, tuple):
        keys["orderings"] = len(plan.settings.orderings)
    return plan.model_copy(
        update={
            "role": "split",
            "settings": plan.settings.model_copy(update=keys),
            "example_sets": (tuple(shown),),
            "unshown": (),
            "tuning": tuple(plan.examples[row] for row in held),
            "unlabelled": tuple(plan.examples[row].fields for row in held),
        }
    )


def _shuffled(rows: Sequence[Fields], settings: Settings) -> tuple[Fields, ...]:
    if len(rows) <= settings.probes and not settings.racing:
        return tuple(rows)
    # A race starts on the first probes, and a file may be sorted by class.
    drawn = random_stream(settings.seed, "probes").permutation(len(rows))
    return tuple(rows[row] for row in drawn[: max(settings.probes, MOST_UNLABELLED)].tolist())
