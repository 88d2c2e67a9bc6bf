"""Draws candidates from a space that is too large to list, never the same one twice.

Suggestions come in generations, each from a sampler seeded anew and told of all earlier
results. So they are the same on any number of workers, and after a restart.
"""

import inspect
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from promptsweep.search.plan import Candidate, random_stream
from promptsweep.search.plugins import resolve
from promptsweep.search.selection.selector import Selector
from promptsweep.search.space.axes import Space

if TYPE_CHECKING:
    from promptsweep.search.selection.schedule import Entry

GENERATION = 16
SAMPLERS = {"tpe": "optuna.samplers:TPESampler", "nsgaii": "optuna.samplers:NSGAIISampler"}

Point = dict[str, Any]  # an Optuna trial's parameters


def sampler_class(name: str) -> Any:
    return resolve("sampler", SAMPLERS.get(name, name), dict.fromkeys(["random", *SAMPLERS]))


def suggest(space: Space, entries: Sequence["Entry"]) -> list[Candidate]:
    settings = space.plan.settings
    random = random_stream(settings.seed, "sampler", len(entries))
    guided = settings.sampler != "random"
    count = min((settings.trials or 0) - len(entries), GENERATION if guided else np.inf)
    seen = {entry.candidate for entry in entries}
    new = [] if entries else [space.candidate([0] * len(space.axes), _own_order(space))]
    seen.update(new)
    offers = _ask(space, entries, random) if guided and entries else iter(())
    while len(new) < count:
        candidate = next(offers, None) or _candidate(space, _random_point(space, random))
        if candidate not in seen:
            seen.add(candidate)
            new.append(candidate)
    return new


def _sizes(space: Space) -> dict[str, int]:
    return space.axes | ({"ordering": len(space.orders)} if space.listed else {})


def _keys(space: Space) -> list[str]:
    """Unlisted orders are searched as one number for each example, which are then sorted."""
    return [] if space.listed else [f"place_{i}" for i in _own_order(space)]


def _own_order(space: Space) -> tuple[int, ...]:
    return space.orders[0] if space.listed else tuple(range(len(space.plan.example_sets[0])))


def _random_point(space: Space, random: np.random.Generator) -> Point:
    point: Point = {name: int(random.integers(size)) for name, size in _sizes(space).items()}
    return point | {key: random.random() for key in _keys(space)}


def _candidate(space: Space, point: Point) -> Candidate:
    places = tuple(np.argsort([point[key] for key in _keys(space)]).tolist())
    order = space.orders[point["ordering"]] if space.listed else places
    return space.candidate([point[name] for name in space.axes], order)


def _point(space: Space, candidate: Candidate) -> Point:
    point: Point = space.choices(candidate)
    if space.listed:
        return point | {"ordering": space.order_numbers[space.order_of(candidate)]}
    places = np.argsort(space.order_of(candidate))
    return point | dict(zip(_keys(space), ((places + 0.5) / len(places)).tolist()))


def _ask(space: Space, entries: Sequence["Entry"], random: np.random.Generator) -> Any:
    """A bounded run of the sampler's offers. It may repeat itself; random points fill the gap."""
    import optuna
    from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

    distributions: dict[str, BaseDistribution] = {
        name: CategoricalDistribution(range(size)) for name, size in _sizes(space).items()
    }
    distributions |= {key: FloatDistribution(0, 1) for key in _keys(space)}
    make = sampler_class(space.plan.settings.sampler)
    seeded = "seed" in inspect.signature(make).parameters
    sampler = make(seed=int(random.integers(2**31))) if seeded else make()
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    optuna.logging.set_verbosity(verbosity)
    scored = [entry for entry in entries if not entry.error]
    selector = Selector(space.plan, space.setup)
    values = selector.rank([e.scores for e in scored], [e.candidate for e in scored])
    for entry, value in zip(scored, values):
        params = _point(space, entry.candidate)
        study.add_trial(
            optuna.trial.create_trial(params=params, distributions=distributions, value=value)
        )
    for _ in range(4 * GENERATION):
        yield _candidate(space, study.ask(distributions).params)
