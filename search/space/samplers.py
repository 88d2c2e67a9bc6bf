"""Spends a budget of trials on a space that is too large to score, never twice on one candidate.

Candidates come in generations. Each is drawn by a sampler that is seeded anew and told every
earlier trial, so they are the same on any number of workers, and after a restart.
"""

import inspect
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count
from typing import Any

import numpy as np

from promptsweep.search.errors import InputError
from promptsweep.search.plan import Candidate, random_stream
from promptsweep.search.plugins import resolve
from promptsweep.search.selection.entries import Entry, Proposal
from promptsweep.search.space.axes import Space
from promptsweep.search.space.parameters import Parameters, spaced
from promptsweep.search.spec.settings import Settings

GENERATION = 16
OFFERS = 8 * GENERATION  # a sampler may repeat itself; after this many, random points fill the gap
SAMPLERS = {"tpe": "optuna.samplers:TPESampler", "nsgaii": "optuna.samplers:NSGAIISampler"}


def make_sampler(settings: Settings, seed: int, grid: dict[str, list[Any]]) -> Any:
    """``grid`` lists each parameter's values, for a sampler that must be told them."""
    name = settings.sampler
    make: Any = resolve("sampler", SAMPLERS.get(name, name), dict.fromkeys(["random", *SAMPLERS]))
    if make is None:
        if settings.sampler_args:
            raise InputError("`sampler_args` needs a `sampler` other than random.")
        return None
    # A genetic sampler breeds only once it has a whole population, and its own default is 50.
    usual = {"seed": seed, "search_space": grid, "population_size": GENERATION // 2}
    try:
        taken = inspect.signature(make).parameters
        arguments = {k: v for k, v in usual.items() if k in taken} | settings.sampler_args
        if "seed" in settings.sampler_args:  # one seed would make every generation the same
            arguments["seed"] = (settings.sampler_args["seed"] + seed) % 2**31
        if "search_space" in taken:  # it walks one shuffled grid through all the generations
            arguments |= {"seed": settings.seed} if "seed" in taken else {}
        with _quiet():
            return make(**arguments)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Cannot make the sampler {name}: {error}. Check `sampler_args`."
        ) from None


def suggest(space: Space, entries: Sequence[Entry]) -> list[Proposal]:
    settings, points = space.plan.settings, _Points(space)
    random = random_stream(settings.seed, "sampler", len(entries))
    sampler = make_sampler(settings, int(random.integers(2**31)), points.grid)
    wanted = min((settings.trials or 0) - len(entries), GENERATION if sampler else np.inf)
    own = [] if entries else [points.proposal(points.first)]
    offers = _offers(sampler, points, entries) if sampler else iter(())
    chance = (points.proposal(points.random(random)) for _ in count())
    seen, new = {entry.candidate for entry in entries}, list[Proposal]()
    with _quiet():
        for proposal in chain(own, offers, chance):
            if proposal.candidate not in seen:
                seen.add(proposal.candidate)
                new.append(proposal)
            if len(new) == wanted:
                break
    return new


class _Points:
    """The space as a sampler sees it.

    Where orderings are many, each example has a number, and they are shown in the order of those
    (random keys, Bean 1994). So a sampler can learn where an example belongs.
    """

    def __init__(self, space: Space) -> None:
        from optuna.distributions import CategoricalDistribution, FloatDistribution

        self._parameters = Parameters(space)
        self.grid: dict[str, list[Any]] = {
            name: list(getattr(each, "choices", None) or range(each.high + 1))
            for name, each in self._parameters.distributions().items()
        }
        self._keys = []
        if not space.listed or (
            space.plan.settings.orderings == "all"
            and "ordering" in self._parameters.indexed
            and "Grid" not in space.plan.settings.sampler
        ):
            self._keys = [f"place_{i}" for i in range(len(space.plan.example_sets[0]))]
            self.grid.pop("ordering", None)
        self.distributions: dict[str, Any] = {
            name: CategoricalDistribution(values) for name, values in self.grid.items()
        } | dict.fromkeys(self._keys, FloatDistribution(0, 1))

    @property
    def first(self) -> dict[str, Any]:
        """The user's own prompt."""
        keys = {key: (i + 0.5) / len(self._keys) for i, key in enumerate(self._keys)}
        return {name: values[0] for name, values in self.grid.items()} | keys

    def random(self, random: np.random.Generator) -> dict[str, Any]:
        point = {name: values[random.integers(len(values))] for name, values in self.grid.items()}
        return point | {key: random.random() for key in self._keys}

    def proposal(self, point: dict[str, Any], attrs: dict[str, Any] | None = None) -> Proposal:
        return Proposal(candidate=self._candidate(point), params=point, sampler_attrs=attrs or {})

    def _candidate(self, point: dict[str, Any]) -> Candidate:
        params = {name: point[name] for name in self.grid}
        if self._keys:
            params["ordering"] = spaced(np.argsort([point[key] for key in self._keys]).tolist())
        return self._parameters.candidate(params)


def _offers(sampler: Any, points: _Points, entries: Sequence[Entry]) -> Iterator[Proposal]:
    import optuna

    storage = optuna.storages.InMemoryStorage()
    study = optuna.create_study(storage=storage, direction="maximize", sampler=sampler)
    for entry in entries:
        found, params = entry.assessment, entry.proposal.params
        constraints = {"constraints": found.constraints} if found else {}
        trial = optuna.trial.create_trial(
            state=optuna.trial.TrialState.COMPLETE if found else optuna.trial.TrialState.FAIL,
            value=found.value if found else None,
            params=params,
            distributions={name: points.distributions[name] for name in params},
            system_attrs=entry.proposal.sampler_attrs | constraints,
        )
        storage.create_new_trial(storage.get_study_id_from_name(study.study_name), trial)
    for _ in range(OFFERS):
        try:
            asked = study.ask(points.distributions)
        except (TypeError, ValueError) as error:
            raise InputError(f"The sampler cannot search this space: {error}") from None
        # A genetic sampler finds its population by the generation that it wrote on each trial.
        attrs = study.get_trials(deepcopy=False)[asked.number].system_attrs
        yield points.proposal(asked.params, {k: v for k, v in attrs.items() if isinstance(v, int)})


@contextmanager
def _quiet() -> Iterator[None]:
    import optuna

    verbosity, experimental = optuna.logging.get_verbosity(), optuna.exceptions.ExperimentalWarning
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=experimental):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
