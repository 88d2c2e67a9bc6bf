"""Samplers learn a planted optimum."""

import numpy as np
import pytest

import promptsweep as ps
from promptsweep.search.errors import InputError
from promptsweep.search.make_setup import make_setup
from promptsweep.search.observer import Observer
from promptsweep.search.selection.entries import Entry
from promptsweep.search.selection.schedule import next_step
from promptsweep.search.selection.selector import Assessment
from promptsweep.search.spec.make_plan import make_plan
from tests.conftest import standin_spec
from tests.standin import StandIn, labelled

WIDE = {
    "templates": [f"T{i}: {{text}}\nIs: {{label}}" for i in range(8)],
    "instructions": [f"I{i}" for i in range(8)],
    "examples": labelled(6),
    "orderings": 24,
}
LONG = {"examples": labelled(10), "orderings": "all"}


def on_the_axes(candidate):
    return candidate.template.startswith("T5") + (candidate.instruction == "I2")


def in_the_order(candidate):
    return (candidate.order.index(3) - candidate.order.index(7)) / 9


def search(planted, **keys):
    """Each trial's value, with the schedule alone."""
    plan = make_plan(standin_spec(trials=80, probes=2, **keys))
    setup, entries = make_setup(Observer(StandIn), plan), []
    entropies = {"global_entropy": 0, "local_entropy": 0, "label_mass": 1}
    while new := next_step(plan, setup, entries).new:
        for proposal in new:
            value = planted(proposal.candidate)
            found = Assessment(probes=2, value=value, constraints=(0, 0), **entropies)
            stored = type(proposal).model_validate_json(proposal.model_dump_json())
            entries.append(Entry(len(entries), stored, (found,), finished=True))
    assert len({entry.candidate for entry in entries}) == 80
    return [entry.assessment.value for entry in entries]


@pytest.mark.parametrize("sampler", ["tpe", "nsgaii"])
@pytest.mark.parametrize(
    ("space", "planted", "chance"), [(WIDE, on_the_axes, 0.25), (LONG, in_the_order, 0)]
)
def test_later_trials_are_far_better_than_chance(sampler, space, planted, chance):
    late = [search(planted, sampler=sampler, seed=seed, **space)[48:] for seed in (1, 2)]
    assert np.mean(late) > chance + 0.25  # four standard errors of a random search


def test_arguments_reach_the_sampler():
    never_starts = {"n_startup_trials": 1000, "seed": 3}
    assert (
        np.mean(search(in_the_order, sampler="tpe", sampler_args=never_starts, **LONG)[48:]) < 0.2
    )
    with pytest.raises(InputError, match=r"nonsense.*`sampler_args`"):
        make_plan(standin_spec(sampler="tpe", sampler_args={"nonsense": 1}))


@pytest.mark.parametrize("name", ["GridSampler", "BruteForceSampler", "QMCSampler"])
def test_optunas_other_samplers_fill_the_budget(name):
    assert len(search(on_the_axes, sampler=f"optuna.samplers:{name}", **WIDE)) == 80


def test_a_spec_file_gives_arguments_their_own_types(tmp_path):
    (tmp_path / "rows.csv").write_text("text,label\na 1,x\nb 2,y\na 3,x\nb 4,y\n")
    (tmp_path / "spec.yaml").write_text(
        "model: standin\nbackend: tests.standin:StandIn\nexamples: rows.csv\nprobes: 4\n"
        'templates: "T: {text} {label}"\ntrials: 18\nsampler: nsgaii\n'
        "sampler_args: {population_size: 4, mutation_prob: 0.5}\n"
    )
    results = ps.sweep(tmp_path / "spec.yaml", tmp_path / "studies.db")
    assert results.settings.sampler_args == {"population_size": 4, "mutation_prob": 0.5}
    assert len(results.study.trials) == 18
