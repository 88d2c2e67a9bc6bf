"""Candidates as Optuna's parameters, and back."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from promptsweep.search.errors import InputError
from promptsweep.search.plan import Candidate, Plan
from promptsweep.search.prompts.template import parse_template
from promptsweep.search.space.axes import Space

MOST_CHOICES = 200  # Optuna stores a categorical's choices with every trial; more are an index
_ALWAYS_SHOWN = ("ordering", "template", "label_words")
# No two trials share an ordering, so its importance says nothing. These features of it can.
FEATURES = ("first_label", "last_label", "label_changes")


class Parameters:
    def __init__(self, space: Space, enqueued: Iterable[Candidate] = ()) -> None:
        """The values of ``enqueued`` candidates come after the space's own on each axis."""
        self.space = space
        self.axes: dict[str, list[str]] = {
            "template": list(space.templates),
            "label_words": [" / ".join(words) for words in space.label_words],
            "instruction": list(space.instructions),
            "format": list(space.formats),
            "example_set": [spaced(shown) for shown in space.plan.example_sets],
        }
        if space.listed and not space.plan.settings.retrieval:
            self.axes["ordering"] = [spaced(order) for order in space.orders]
        self.indexed = {name for name, values in self.axes.items() if len(values) > MOST_CHOICES}
        shown = [n for n, values in self.axes.items() if len(values) > 1 or n in _ALWAYS_SHOWN]
        self._places = {name: {v: i for i, v in enumerate(self.axes[name])} for name in shown}
        for texts in map(self._texts, enqueued):
            for name, places in self._places.items():
                places.setdefault(texts[name], len(places))
        self._has_features = len(space.plan.example_sets[0]) > 1 and space.ordering_count > 1

    def distributions(self, *, features: bool = False) -> dict[str, Any]:
        from optuna.distributions import CategoricalDistribution, IntDistribution

        found: dict[str, Any] = {
            name: IntDistribution(0, len(places) - 1)
            if name in self.indexed
            else CategoricalDistribution(list(places))
            for name, places in self._places.items()
        }
        if features and self._has_features:
            classes = CategoricalDistribution(self.space.plan.classes)
            changes = IntDistribution(0, len(self.space.plan.example_sets[0]) - 1)
            found |= dict(zip(FEATURES, (classes, classes, changes)))
        return found

    def of(self, candidate: Candidate, *, features: bool = False) -> dict[str, Any]:
        """An edited instruction is on no axis, and is left out."""
        texts = self._texts(candidate)
        found: dict[str, Any] = {
            name: places[texts[name]] if name in self.indexed else texts[name]
            for name, places in self._places.items()
            if texts[name] in places
        }
        if features and self._has_features:
            labels = [self.space.plan.examples[index].label for index in candidate.order]
            changes = sum(a != b for a, b in pairwise(labels))
            found |= dict(zip(FEATURES, (labels[0], labels[-1], changes)))
        return found

    def candidate(self, params: Mapping[str, Any]) -> Candidate:
        """An axis that ``params`` leaves out takes its first value."""
        space, plan = self.space, self.space.plan
        if unknown := set(params) - {*self.axes, "ordering", *FEATURES}:
            raise InputError(f"Unknown parameter {min(unknown)!r}. Use {', '.join(self.axes)}.")
        if params and set(params) <= set(FEATURES):
            raise InputError(f"{min(params)} follows from the ordering. Give `ordering`.")
        texts = {name: values[0] for name, values in self.axes.items()}
        texts |= {k: self._text(k, value) for k, value in params.items() if k not in FEATURES}
        for name in ("example_set", "format"):
            if texts[name] not in self.axes[name]:
                raise InputError(f"{name} must be one of {self.axes[name][:10]}.")
        if set(parse_template(texts["template"]).fields) != set(plan.settings.fields):
            raise InputError(f"The template must use the columns {list(plan.settings.fields)}.")
        listed = dict(zip(self.axes["label_words"], space.label_words))
        words = listed.get(texts["label_words"]) or texts["label_words"].split(" / ")
        if len(set(words) - {""}) != len(words) or len(words) != len(plan.classes):
            raise InputError(f"Give a different word for each class: {' / '.join(plan.classes)}.")
        shown = plan.example_sets[self.axes["example_set"].index(texts["example_set"])]
        own = spaced(range(len(shown)))
        places = texts.get("ordering", own).replace(",", " ").split()
        if sorted(places) != sorted(own.split()):
            raise InputError(f"The ordering must hold each of 0 to {len(shown) - 1} once.")
        return Candidate(
            order=tuple(shown[int(place)] for place in places),
            template=texts["template"],
            words=tuple(words),
            instruction=texts["instruction"],
            format=space.formats[self.axes["format"].index(texts["format"])],
        )

    def _text(self, name: str, value: Any) -> str:
        if isinstance(value, list | tuple):
            return (" / " if name == "label_words" else " ").join(map(str, value))
        if isinstance(value, int) and 0 <= value < len(self.axes.get(name, ())):
            return self.axes[name][value]
        return str(value)

    def _texts(self, candidate: Candidate) -> dict[str, str]:
        return describe(self.space.plan, candidate) | {
            "ordering": spaced(self.space.order_of(candidate)),
            "example_set": spaced(sorted(candidate.order)),
        }


def describe(plan: Plan, candidate: Candidate) -> dict[str, str]:
    """The candidate's axes as text. The ordering is of the plan's examples."""
    shown = () if plan.settings.retrieval else candidate.order
    words = dict(zip(plan.classes, candidate.words))
    return {
        "ordering": "nearest first" if plan.settings.retrieval else spaced(shown),
        "label_pattern": " ".join(words[plan.examples[index].label] for index in shown),
        "template": candidate.template,
        "label_words": " / ".join(candidate.words),
        "instruction": candidate.instruction,
        "format": candidate.format,
    }


def spaced(numbers: Sequence[int]) -> str:
    return " ".join(map(str, numbers))
