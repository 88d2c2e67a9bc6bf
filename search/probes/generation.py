"""The model writes the probing set: new inputs in the manner of the examples, without labels.

The template is forced. The model writes one field at a time and is stopped at the field's end,
so every finished sample is a usable probe.
"""

from collections.abc import Sequence

import numpy as np

from promptsweep.search.models.base import Model, Request, Sampling
from promptsweep.search.observer import Observer
from promptsweep.search.plan import Plan, random_stream
from promptsweep.search.prompts.prompt import Example, Fields, Prompt
from promptsweep.search.prompts.template import Template, parse_template
from promptsweep.search.space.axes import first_candidate

ORDERINGS = 4  # continued in each wave; more would spend the time on their prefixes
# Samples in each wave, the last repeated. They do not depend on how many probes are wanted, so a
# larger probing set begins with a smaller one. The first 1, 2 and 3 usually give 16, 64 and 128.
WAVE_SIZES = (24, 48, 72, 144, 256)
WAVES = 12  # and one more for every 32 probes, before it gives up


def generate_probes(observer: Observer, plan: Plan, wanted: int) -> list[Fields]:
    """Fewer than ``wanted`` if the model cannot write as many different ones."""
    settings, plan = plan.settings, _with_something_to_imitate(plan)
    random = random_stream(settings.seed, "generation")
    seen = {tuple(example.fields[name] for name in settings.fields) for example in plan.examples}
    shortest = min(sum(len(text.split()) for text in texts) for texts in seen)
    least_words = min(settings.generation.min_words, shortest)
    seen |= {tuple(row[name] for name in settings.fields) for row in plan.unlabelled}
    probes: list[Fields] = []
    failed_waves = 0
    for wave in range(WAVES + wanted // 32):
        count, before = WAVE_SIZES[min(wave - failed_waves, len(WAVE_SIZES) - 1)], len(probes)
        # Two lean waves in a row mean that the model rambles or repeats itself at these settings.
        rows = _wave(observer, plan, count, wave, failed_waves // 2, random)
        for index in random.permutation(len(rows)):
            texts = tuple(rows[index][name] for name in settings.fields)
            if texts not in seen and sum(len(text.split()) for text in texts) >= least_words:
                seen.add(texts)
                probes.append(rows[index])
        failed_waves += len(probes) - before < count / 5
        if len(probes) >= wanted:
            break
    return probes[:wanted]


def _with_something_to_imitate(plan: Plan) -> Plan:
    """With no example, each class's description stands for an input of that class."""
    if plan.examples:
        return plan
    texts = {c: plan.settings.descriptions.get(c, c.replace("_", " ")) for c in plan.classes}
    examples = tuple(
        Example(fields=dict.fromkeys(plan.settings.fields, text), label=name)
        for name, text in texts.items()
    )
    return plan.model_copy(
        update={"examples": examples, "example_sets": (tuple(range(len(texts))),)}
    )


def _wave(
    observer: Observer, plan: Plan, count: int, wave: int, relax: int, random: np.random.Generator
) -> list[Fields]:
    model, generation = observer.model, plan.settings.generation
    template = parse_template(plan.settings.templates[0])
    limits = _token_limits(model, plan)
    prompts = [_shuffled(model, plan, sum(limits.values()), random) for _ in range(ORDERINGS)]
    openings = [prompt.request([], model.quote).opening for prompt in prompts]
    groups: list[list[Fields]] = [
        [{} for _ in range(i, count, ORDERINGS)] for i in range(ORDERINGS)
    ]
    bans = generation.no_repeat_ngrams or (0,)
    for name in template.fields:
        slot = template.slots.index(name)
        sampling = Sampling(
            max_tokens=limits[name],
            stop=_stops(template, slot, plan),
            seed=int(random.integers(2**31)),
            temperature=max(generation.temperature, min(1.0, 0.5 * relax)),
            top_k=generation.top_k,
            no_repeat_ngram=bans[wave % len(bans)],
        )
        requests = [
            Request(opening, [_lead(template, slot, row, model) for row in rows])
            for opening, rows in zip(openings, groups)
        ]
        groups = [
            [
                row | {name: text}
                for row, completion in zip(rows, completions)
                # U+FFFD is a character cut in half, and PostgreSQL cannot store NUL.
                if (text := completion.text.strip(" \ufffd\t\r\n\xa0").replace("\0", ""))
                and (completion.finished or relax)
            ]
            for rows, completions in zip(groups, observer.generate(requests, sampling))
        ]
    return [row for rows in groups for row in rows]


def _lead(template: Template, slot: int, row: Fields, model: Model) -> str:
    """The template up to a slot. Its last space is left for the model's first token."""
    written = zip(template.literals, template.slots[:slot])
    text = "".join(literal + model.quote(row[name]) for literal, name in written)
    return (text + template.literals[slot]).rstrip(" ")


def _stops(template: Template, slot: int, plan: Plan) -> tuple[str, ...]:
    texts = [example.fields[template.slots[slot]] for example in plan.examples]
    stops = [template.literals[slot + 1].rstrip(" "), "\n", plan.settings.separator]
    unseen = [stop for stop in stops if stop and not any(stop in text for text in texts)]
    return tuple(dict.fromkeys(unseen)) or ("\n\n\n",)


def _token_limits(model: Model, plan: Plan) -> dict[str, int]:
    """For each field, half as much again as a long example takes."""
    limits = {}
    for name in plan.settings.fields:
        lengths = model.lengths(Request("", [e.fields[name] for e in plan.examples[:200]]))
        limits[name] = int(1.5 * np.quantile(lengths, 0.9)) + 8
        limits[name] = min(limits[name], (model.window or 4096) // 3 // len(plan.settings.fields))
    return limits


def _shuffled(model: Model, plan: Plan, room: int, random: np.random.Generator) -> Prompt:
    """The first prompt in a random order, less any examples that leave no room to write."""
    shown: Sequence[int] = plan.example_sets[random.integers(len(plan.example_sets))]
    order = random.permutation(shown).tolist()
    order = order[: plan.examples_shown]
    while True:
        candidate = first_candidate(plan).model_copy(update={"order": tuple(order)})
        prompt = plan.prompt(candidate).showing([plan.examples[row] for row in order])
        request = prompt.request([dict.fromkeys(prompt.fields, "")], model.quote)
        # Written text can take more tokens when it is read back, hence the spare eighth.
        if (
            not (order and model.window)
            or model.lengths(request)[0] + room * 9 // 8 <= model.window
        ):
            return prompt
        order = order[1:]
