"""How a candidate reads as an Optuna trial. Every parameter and attribute name is here."""

from typing import Any

import numpy as np

from promptsweep.search.plan import Candidate
from promptsweep.search.selection.schedule import Entry
from promptsweep.search.selection.selector import Selector
from promptsweep.search.space.axes import Space

MOST_CHOICES = 200  # Optuna stores a categorical's choices with every trial


def state_of(entry: Entry, stop: int | None, total: int) -> str:
    if stop is None or len(entry.scores) < stop:
        return "failed" if entry.error else "running"
    return "complete" if stop == total else "pruned"


def describe(space: Space, candidate: Candidate) -> dict[str, str]:
    """The candidate's axes as text."""
    shown = () if space.plan.settings.retrieval else candidate.order
    return {
        "ordering": _spaced(shown) or "nearest first",
        "label_pattern": " ".join(
            candidate.words[space.plan.classes.index(space.plan.examples[i].label)] for i in shown
        ),
        "template": candidate.template,
        "label_words": " / ".join(candidate.words),
        "instruction": candidate.instruction,
        "format": candidate.format,
    }


class TrialWriter:
    def __init__(self, space: Space, total: int) -> None:
        from optuna.distributions import CategoricalDistribution, IntDistribution

        self.space, self.total, self.selector = space, total, Selector(space.plan)
        choices: dict[str, Any] = {
            "template": space.templates,
            "label_words": [" / ".join(words) for words in space.label_words],
            "instruction": space.instructions,
            "format": space.formats,
            "example_set": [_spaced(shown) for shown in space.plan.example_sets],
        }
        if space.listed and not space.plan.settings.retrieval:
            choices["ordering"] = [_spaced(order) for order in space.orders]
        always = ("ordering", "template", "label_words")
        self.choices = {k: v for k, v in choices.items() if len(v) > 1 or k in always}
        self.distributions = {
            name: CategoricalDistribution(values)
            if len(values) <= MOST_CHOICES
            else IntDistribution(0, len(values) - 1)
            for name, values in self.choices.items()
        }

    def trial(self, number: int, entry: Entry, stop: int) -> Any:
        from optuna.trial import TrialState, create_trial

        places = self.space.choices(entry.candidate)
        if "ordering" in self.choices:
            places["ordering"] = self.space.order_numbers[self.space.order_of(entry.candidate)]
        params = {
            name: values[places[name]] if len(values) <= MOST_CHOICES else places[name]
            for name, values in self.choices.items()
            if name in places
        }
        text = describe(self.space, entry.candidate)
        attrs: dict[str, Any] = {"candidate": number, "examples": text["ordering"]}
        if text["instruction"] and "instruction" not in params:
            attrs["instruction"] = text["instruction"]
        state, value = state_of(entry, stop, self.total), None
        if state == "failed":
            attrs["error"] = entry.error
        else:
            found = self.selector.assess(entry.scores[:stop])
            value = found.value if np.isfinite(found.value) else -np.inf
            attrs["global_entropy"] = found.global_entropy
            attrs["local_entropy"] = found.local_entropy
            attrs["label_mass"] = found.label_mass
            attrs["probes"] = len(self.space.plan.split(entry.scores[:stop])[2])
        return create_trial(
            state={"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}.get(
                state, TrialState.FAIL
            ),
            value=value,
            params=params,
            distributions={name: self.distributions[name] for name in params},
            user_attrs=attrs,
        )


def _spaced(order: tuple[int, ...]) -> str:
    return " ".join(map(str, order))
