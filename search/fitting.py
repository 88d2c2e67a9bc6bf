"""Fits the classifier when a search ends, and again with more labels. It sees no evaluation row."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from promptsweep.search.classifier import Classifier
from promptsweep.search.errors import InputError
from promptsweep.search.observations import row_keys
from promptsweep.search.observer import Observer
from promptsweep.search.plan import Plan, Setup
from promptsweep.search.prompts.prompt import Example, Prompt
from promptsweep.search.readout.features import has_answer, relative_scores
from promptsweep.search.readout.fit import class_mix, fit_readout
from promptsweep.search.readout.gathering import gather
from promptsweep.search.readout.matrix import Matrix
from promptsweep.search.readout.pairs import encoded
from promptsweep.search.readout.rows import ENCODER, MOST_LABELLED, STATES, Role, Training
from promptsweep.search.readout.zero_shot import zero_shot_scores
from promptsweep.search.selection.selector import calibration_name, class_prior, estimates_mix
from promptsweep.search.values import Array


def fit_classifier(
    observer: Observer, plan: Plan, setup: Setup, finishers: Sequence[Prompt]
) -> tuple[Classifier, Array]:
    """The classifier of the first finisher, and the mix that prompts are to be calibrated to."""
    classifier, mix = prompts_alone(plan, setup, finishers[:1]), class_prior(plan)
    # With nothing but the scores to go on, a read-out would only overrule the user's calibration.
    more = plan.settings.encoder or getattr(observer.model, "gives_states", False)
    if plan.settings.fits_readout and (more or calibration_name(plan) == "adaptive"):
        training = gather(observer, plan, setup, finishers)
        readout, estimate, found = fit_readout(training, costly=bool(finishers[0].shortlist))
        classifier = classifier.model_copy(update={"readout": readout, "estimate": estimate})
        return classifier, found if estimates_mix(plan) else mix
    if estimates_mix(plan):
        mix = class_mix(gather(observer, plan, setup, finishers))
    return classifier, mix


def prompts_alone(plan: Plan, setup: Setup, prompts: Sequence[Prompt]) -> Classifier:
    """A classifier with no read-out: the mean of the prompts' calibrated probabilities."""
    exact = {"dtype": setup.identity.dtype, "revision": setup.identity.revision}
    return Classifier(
        model=plan.settings.model_settings.model_copy(update=exact),
        identity=setup.identity,
        prompts=tuple(prompts),
        label_column=plan.settings.label_column,
    )


def refit[AnyClassifier: Classifier](
    classifier: AnyClassifier, observer: Observer, examples: Sequence[Example]
) -> AnyClassifier:
    """With these labels too. A row that has one already takes the new label, and is not scored."""
    if not classifier.readout:
        raise InputError(
            "This export is a prompt alone, with no read-out to fit. Sweep with `readout: auto` "
            "and the default objective, and export without --trial or --top-k."
        )
    columns = {name: column for column, name in enumerate(classifier.classes)}
    if unknown := sorted({example.label for example in examples} - set(columns)):
        raise InputError(
            f"The classifier has no class {unknown[0]!r}. Correct that label, empty it if the "
            "row is of no class, or add the class to the examples and sweep again."
        )
    training = classifier.readout.training
    given = {key.hex(): e for key, e in zip(row_keys(e.fields for e in examples), examples)}
    labels = list(training.labels)
    for row, key in zip(np.flatnonzero(np.array(training.roles) == Role.LABELLED), training.keys):
        if key in given:
            labels[row] = columns[given.pop(key).label]
    if len(training.keys) + len(given) > MOST_LABELLED:
        raise InputError(
            f"A read-out learns from at most {MOST_LABELLED:,} labelled rows, and these would make "
            f"{len(training.keys) + len(given):,}. Give fewer, such as the corrections alone."
        )
    labels += [columns[example.label] for example in given.values()]
    training = training.model_copy(update={"labels": tuple(labels)})
    if given:
        training = _with_rows(training, observer, classifier.prompts[0], given)
    readout, estimate, _ = fit_readout(training, costly=bool(classifier.prompts[0].shortlist))
    return classifier.model_copy(update={"readout": readout, "estimate": estimate})


def _with_rows(
    training: Training, observer: Observer, prompt: Prompt, new: dict[str, Example]
) -> Training:
    rows, sources = [example.fields for example in new.values()], dict(training.sources)
    (seen,) = observer.observe([prompt], rows, states=STATES in sources)
    answered = has_answer(seen.log_p)
    if training.encoder:
        sources[ENCODER] = sources[ENCODER].adding(encoded(training, observer, rows))
    if seen.states is not None:
        sources[STATES] = sources[STATES].adding(seen.states[answered])
    else:  # the model has moved to a server, which shows no states
        sources.pop(STATES, None)
    scores = np.concatenate([training.scores.array, relative_scores(seen.log_p[answered])])
    zero_shot = training.zero_shot
    if zero_shot and answered.any():
        added = zero_shot_scores(observer, prompt, list(compress(rows, answered)))
        zero_shot = added and Matrix.of(np.concatenate([zero_shot.array, added.array]))
    more = {
        "sources": sources,
        "scores": Matrix.of(scores),
        "zero_shot": zero_shot if sources else None,
        "scored": (*training.scored, *answered.tolist()),
        "roles": (*training.roles, *[Role.LABELLED] * len(new)),
        "keys": (*training.keys, *new),
    }
    return training.model_copy(update=more)
