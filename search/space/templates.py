"""Proposes templates from a grammar of prefixes and separators (Voronov et al. 2024)."""

import itertools
from collections.abc import Sequence

from promptsweep.search.plan import random_stream
from promptsweep.search.prompts.template import escaped, parse_template

_INPUTS = ("Input: ", "Text: ", "Sentence: ", "text: ")
_OUTPUTS = ("Label:", "Answer:", "Output:", "Category:", "Type:", "This is", "It was", "It is")
_JOINS = ("\n", " ")


def propose_templates(own: Sequence[str], count: int, seed: int) -> tuple[str, ...]:
    """Up to ``count`` templates that are not in ``own``, whose wording joins the grammar."""
    if not count:
        return ()
    parsed = [parse_template(text) for text in own]
    fields = parsed[0].fields
    inputs: list[tuple[str, ...]] = [
        tuple(literal.lstrip() for literal in template.literals[:-1])
        for template in parsed
        if template.slots == fields
    ]
    inputs.append(tuple(f"{name.capitalize()}: " for name in fields))
    inputs += [(prefix,) for prefix in _INPUTS] * (len(fields) == 1)
    cues = [cue for template in parsed if (cue := template.literals[-1].strip())]
    found: dict[str, None] = {}
    for prefixes, cue, join in itertools.product(inputs, [*cues, *_OUTPUTS], _JOINS):
        lines = [f"{escaped(prefix)}{{{name}}}" for prefix, name in zip(prefixes, fields)]
        found[join.join([*lines, f"{escaped(cue)} {{label}}"])] = None
    new = [text for text in found if text not in own]
    return tuple(new[i] for i in random_stream(seed, "templates").permutation(len(new))[:count])
