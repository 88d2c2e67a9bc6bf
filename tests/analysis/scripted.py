"""A study small enough to work by hand: each input spells out what every candidate predicts.

An input such as `p0 .9 .6 - !` gives P(a) for the prompts that start with example 0, 1, 2 and 3.
`-` abstains and `!` fails.

    candidate   probes: P(a)       GlobalE  LocalE   evaluation (a a a b b)  accuracy
    0           .9  .9  .9  .9     0        .325     a a a a a               .6
    1           .9  .9  .1  .1     .693     .325     a a a b a               .8
    2           .55 .55 .55 .45    .562     .688     b b a a a               .2
    3           .6  .6  .6  .6     0        .673     a a a b b               1
"""

import re

import numpy as np

import promptsweep as ps
from promptsweep.search.errors import CandidateError
from tests.conftest import standin_spec
from tests.standin import StandIn

EXAMPLES = [
    {"text": "#0 .5 .5 .5 .5", "label": "a"},
    {"text": "#1 .5 .5 .5 .5", "label": "b"},
    {"text": "#2 .01 .6 .5 .5", "label": "a"},
    {"text": "#3 .99 .4 .5 .5", "label": "b"},
]
PROBES = ["p0 .9 .9 .55 .6", "p1 .9 .9 .55 .6", "p2 .9 .1 .55 .6", "p3 .9 .1 .45 .6"]
EVALUATION = [
    "e0 .95 .7 .3 .7",
    "e1 .95 .7 .3 .7",
    "e2 .95 .7 .7 .7",
    "e3 .8 .3 .7 .3",
    "e4 .8 .7 .7 .3",
]


class Scripted(StandIn):
    """With `shift`, each candidate gets the next one's evaluation: accuracies .8, .2, 1 and .6."""

    shift = 0

    def __init__(self, settings):
        super().__init__()
        self.shift += settings.name == "shifted"

    def _score(self, request):
        first, rows = int(re.search(r"#(\d)", request.opening)[1]), []
        for query in request.queries:
            name, *script = query.splitlines()[0].split()[1:] or ["empty"]
            cell = script[(first + self.shift * (name[0] == "e")) % 4] if script else ".9"
            if cell == "!":
                raise CandidateError("scripted to fail")
            rows.append([-np.inf] * 2 if cell == "-" else np.log([float(cell), 1 - float(cell)]))
        return np.array(rows)


def spec(inputs=PROBES, evaluation=EVALUATION, **keys):
    usual = {
        "model": "scripted",
        "backend": f"{__name__}:Scripted",
        "examples": EXAMPLES,
        "orderings": [[0, 1, 2, 3], [1, 0, 2, 3], [2, 1, 0, 3], [3, 1, 0, 2]],
        "unlabelled": [{"text": text} for text in inputs],
        "eval": evaluation and [{"text": t, "label": c} for t, c in zip(evaluation, "aaabb")],
        "probes": len(inputs),
        "objective": "global_entropy",
        "calibration": "none",
        "consensus": False,
        "racing": False,
    }
    return standin_spec(**usual | keys)


def sweep(storage, **keys):
    return ps.sweep(spec(**keys), storage, workers=1)
