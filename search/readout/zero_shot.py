"""Asks the model about rows with no example in view.

Every other source rests on the same few labelled rows, so all of them can follow one chance pattern
in those. These scores cannot. They only teach the heads, and cost nothing when predicting.
"""

import contextlib
from collections.abc import Sequence

import numpy as np

from promptsweep.search.errors import CandidateError
from promptsweep.search.observer import Observer
from promptsweep.search.prompts.prompt import Fields, Prompt
from promptsweep.search.prompts.template import parse_template
from promptsweep.search.readout.features import has_answer, relative_scores
from promptsweep.search.readout.matrix import Matrix
from promptsweep.search.values import Array

# Without examples, a model completes a sentence better than it fills in a form. On the development
# tasks, further cues add nothing to this one and the template's own.
SENTENCE_CUE = " This is"
CUES = 2


def zero_shot_scores(observer: Observer, prompt: Prompt, rows: Sequence[Fields]) -> Matrix | None:
    """[rows, classes], summed over the cues. None where the model cannot give them."""
    if not rows or prompt.shortlist or "plain" not in observer.model.formats:
        return None
    templates = prompt.template, parse_template(prompt.template).with_cue(SENTENCE_CUE)
    bare = prompt.showing(())
    prompts = [bare.model_copy(update={"template": t, "format": "plain"}) for t in templates]
    with contextlib.suppress(CandidateError):
        return Matrix.of(sum(_filled(seen.log_p) for seen in observer.observe(prompts, rows)))
    return None


def _filled(log_p: Array) -> Array:
    """A row with no answer takes the others' mean, which favours no class."""
    answered, scores = has_answer(log_p), np.zeros(log_p.shape)
    if answered.any():
        scores[answered] = relative_scores(log_p[answered])
        scores[~answered] = scores[answered].mean(0)
    return scores
