"""The search space: orderings x example sets x templates x label words x instructions x formats."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property

from promptsweep.search.errors import InputError
from promptsweep.search.plan import Candidate, Plan, Setup, random_stream
from promptsweep.search.space.templates import propose_templates
from promptsweep.search.spec.settings import MAX_CANDIDATES

type Order = tuple[int, ...]


class Space:
    def __init__(self, plan: Plan, setup: Setup) -> None:
        self.plan, self.setup = plan, setup
        self.templates = all_templates(plan)
        self.label_words = setup.label_words
        self.instructions = tuple(dict.fromkeys(plan.settings.instructions))
        self.formats = setup.formats
        self.ordering_count = ordering_count(plan)
        self.listed = self.ordering_count <= MAX_CANDIDATES  # else a sampler makes up orders

    @property
    def axes(self) -> dict[str, int]:
        """The size of each axis, in the order in which `candidate` takes them."""
        return {
            "template": len(self.templates),
            "label_words": len(self.label_words),
            "instruction": len(self.instructions),
            "format": len(self.formats),
            "example_set": len(self.plan.example_sets),
        }

    @property
    def size(self) -> int:
        return self.ordering_count * math.prod(self.axes.values())

    @cached_property
    def orders(self) -> list[Order]:
        return orderings(self.plan)

    def candidate(self, choices: Sequence[int], order: Order) -> Candidate:
        template, words, instruction, format_, example_set = choices
        shown = self.plan.example_sets[example_set]
        return Candidate(
            order=tuple(shown[place] for place in order),
            template=self.templates[template],
            words=self.label_words[words],
            instruction=self.instructions[instruction],
            format=self.formats[format_],
        )

    def order_of(self, candidate: Candidate) -> Order:
        """The candidate's order as places in its example set."""
        places = {index: place for place, index in enumerate(sorted(candidate.order))}
        return tuple(places[index] for index in candidate.order)

    def __iter__(self) -> Iterator[Candidate]:
        for choices in itertools.product(*map(range, self.axes.values())):
            yield from (self.candidate(choices, order) for order in self.orders)


def all_templates(plan: Plan) -> tuple[str, ...]:
    own = tuple(dict.fromkeys(plan.settings.templates))
    return own + propose_templates(own, plan.settings.propose.templates, plan.settings.seed)


def own_label_words(plan: Plan) -> tuple[tuple[str, ...], ...]:
    mappings = plan.settings.label_words or [dict(zip(plan.classes, plan.classes))]
    return tuple(dict.fromkeys(tuple(words[c].strip() for c in plan.classes) for words in mappings))


def first_candidate(plan: Plan) -> Candidate:
    """The user's own prompt: the first of everything, with the examples in the file's order."""
    return Candidate(
        order=plan.example_sets[0],
        template=plan.settings.templates[0],
        words=own_label_words(plan)[0],
        instruction=plan.settings.instructions[0],
    )


def ordering_count(plan: Plan) -> int:
    wanted = plan.settings.orderings
    if plan.settings.retrieval:
        return 1
    if isinstance(wanted, tuple):
        return len(set(wanted))
    possible = math.factorial(len(plan.example_sets[0]))
    return possible if wanted == "all" else min(wanted, possible)


def orderings(plan: Plan) -> list[Order]:
    """The user's orders; or the file's order, then the others or a draw from them."""
    size, count = len(plan.example_sets[0]), ordering_count(plan)
    if isinstance(plan.settings.orderings, tuple) and not plan.settings.retrieval:
        return list(dict.fromkeys(plan.settings.orderings))
    if size < 10 and count == math.factorial(size):
        return list(itertools.permutations(range(size)))
    random = random_stream(plan.settings.seed, "orderings")
    drawn = {tuple(range(size)): None}
    while len(drawn) < count:
        drawn[tuple(random.permutation(size).tolist())] = None
    return list(drawn)


def check_space(plan: Plan) -> None:
    settings, size = plan.settings, len(plan.example_sets[0])
    for order in settings.orderings if isinstance(settings.orderings, tuple) else ():
        if sorted(order) != list(range(size)):
            raise InputError(
                f"The ordering {list(order)} must hold each of 0 to {size - 1} once, "
                f"because {size} examples are shown."
            )
    if not settings.trials and largest_size(plan) > MAX_CANDIDATES:
        raise InputError(
            f"The spec makes over {MAX_CANDIDATES:,} candidates, too many to score them all. "
            "Lower `orderings`, or set a budget with `trials`."
        )


def largest_size(plan: Plan) -> int:
    """The size of the space if every proposal is found."""
    settings = plan.settings
    return (
        ordering_count(plan)
        * len(plan.example_sets)
        * len(all_templates(plan))
        * (len(own_label_words(plan)) + settings.propose.label_words)
        * len(settings.instructions)
        * (2 if settings.format == "both" else 1)
    )
