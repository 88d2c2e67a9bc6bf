"""Draws the examples to show: seeded and balanced over the classes."""

from collections.abc import Callable, Sequence

from promptsweep.search.errors import InputError
from promptsweep.search.plan import random_stream
from promptsweep.search.prompts.prompt import Example
from promptsweep.search.spec.settings import Settings

SMALL_FILE = 32  # rows; a larger file is sampled
USUAL_SHOTS = 4
MAX_SHOWN = 1000
MAX_POOL = 20_000

Draw = tuple[int, ...]  # rows of the examples file, ascending


def draw_examples(
    examples: Sequence[Example], settings: Settings, fits: Callable[[Draw], bool] | None = None
) -> tuple[list[Draw], list[str]]:
    """The example sets, and notes on any change that it took to make them ``fits``."""
    if settings.retrieval:
        if len(examples) > MAX_POOL:
            raise InputError(f"A retrieval pool holds at most {MAX_POOL:,} examples. Use a sample.")
        return [tuple(range(len(examples)))], []
    rows: dict[str, list[int]] = {}
    for row, example in enumerate(examples):
        rows.setdefault(example.label, []).append(row)
    rarest = min(rows, key=lambda label: len(rows[label]))
    if settings.shots_per_class is None and len(examples) <= SMALL_FILE:
        if settings.example_sets > 1:
            raise InputError("`example_sets` needs `shots_per_class`, the size of each set.")
        return [tuple(range(len(examples)))], []
    wanted = shots = settings.shots_per_class or min(USUAL_SHOTS, len(rows[rarest]))
    if len(rows[rarest]) < shots:
        raise InputError(
            f"`shots_per_class` is {shots}, but the class {rarest!r} has {len(rows[rarest])} "
            "example(s). Lower it, add examples, or leave it out."
        )
    if shots * len(rows) > MAX_SHOWN:
        raise InputError(
            f"{shots} example(s) for each of {len(rows):,} classes is over the limit of "
            f"{MAX_SHOWN:,} in a prompt. Is `label_column` the column of class names?"
        )
    notes: list[str] = []
    while True:
        draws = [_draw(rows, shots, settings.seed, n) for n in range(settings.example_sets)]
        if fits is None or all(map(fits, draws)):
            return list(dict.fromkeys(draws)), notes
        if shots > 1:
            shots -= 1
            notes = [f"{shots} per class, not {wanted}, to fit the window"]
        elif max(map(len, rows.values())) > 1:
            rows = {label: _shorter(examples, members) for label, members in rows.items()}
            notes = ["1 per class, drawn from the shorter examples to fit the window"]
        else:
            return draws, notes  # the model's own check gives the lengths


def _draw(rows: dict[str, list[int]], shots: int, seed: int, number: int) -> Draw:
    random = random_stream(seed, "examples", number)
    drawn = (random.permutation(rows[label])[:shots].tolist() for label in sorted(rows))
    return tuple(sorted(row for members in drawn for row in members))


def _shorter(examples: Sequence[Example], rows: list[int]) -> list[int]:
    by_length = sorted(rows, key=lambda row: sum(map(len, examples[row].fields.values())))
    return by_length[: max(1, len(rows) * 3 // 4)]
