"""Draws the examples to show: seeded, and as even over the classes as the rows allow."""

from collections.abc import Callable, Sequence

from promptsweep.search.errors import InputError
from promptsweep.search.plan import random_stream
from promptsweep.search.prompts.prompt import Example
from promptsweep.search.spec.settings import Settings

SMALL_FILE = 32  # rows; a file of up to this many is shown whole, and a larger one no less
USUAL_SHOTS = 4  # the paper's
MAX_SHOWN = 1000
MAX_POOL = 20_000
# Past this, two short examples of each class fill a window of 1,024 tokens.
MANY_CLASSES = 20

type Draw = tuple[int, ...]  # rows of the examples file, ascending


def fits_window(settings: Settings, examples: Sequence[Example]) -> bool:
    """Whether the draw may be cut down to the window: when asked, or when its size is ours."""
    ours = settings.shots_per_class is None and len(examples) > SMALL_FILE
    return bool(examples) and not settings.retrieval and (settings.fit_examples or ours)


def draw_examples(
    examples: Sequence[Example],
    settings: Settings,
    fits: Callable[[Draw], bool] | None = None,
    *,
    pool: bool = False,
) -> tuple[list[Draw], list[str]]:
    """The example sets, and notes on any change that it took to make them ``fits``.

    A ``pool`` is not shown whole, but chosen from for each input.
    """
    if settings.retrieval and len(examples) > MAX_POOL:
        raise InputError(f"A retrieval pool holds at most {MAX_POOL:,} examples. Use a sample.")
    if settings.retrieval or not examples:
        return [tuple(range(len(examples)))], []
    # Classes go in the order of their words, so that a class's name has no effect on the draw.
    words = settings.label_words[0] if settings.label_words else {}
    labels = sorted({example.label for example in examples}, key=lambda c: words.get(c, c))
    rows: dict[str, list[int]] = {label: [] for label in labels}
    for row, example in enumerate(examples):
        rows[example.label].append(row)
    if settings.example_sets > 1 and not settings.shots_per_class and len(examples) <= SMALL_FILE:
        raise InputError("`example_sets` needs `shots_per_class`, the size of each set.")
    most = max(map(len, rows.values()))
    wanted = shots = min(most, settings.shots_per_class or _usual_shots(rows))
    limit = MAX_POOL if pool else MAX_SHOWN
    if (size := _size(rows, shots)) > limit:
        raise InputError(
            f"{size:,} examples of {len(rows):,} classes is over the limit of "
            f"{limit:,} in a prompt. Is `label_column` the column of class names?"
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


def _usual_shots(rows: dict[str, list[int]]) -> int:
    """The fewest a class with which a larger file shows as many as a small one."""
    enough = min(SMALL_FILE, sum(map(len, rows.values())))
    return next(n for n in range(USUAL_SHOTS, SMALL_FILE + 1) if _size(rows, n) >= enough)


def _size(rows: dict[str, list[int]], shots: int) -> int:
    return sum(min(shots, len(members)) for members in rows.values())


def _draw(rows: dict[str, list[int]], shots: int, seed: int, number: int) -> Draw:
    random = random_stream(seed, "examples", number)
    drawn = (random.permutation(members)[:shots].tolist() for members in rows.values())
    return tuple(sorted(row for members in drawn for row in members))


def _shorter(examples: Sequence[Example], rows: list[int]) -> list[int]:
    by_length = sorted(rows, key=lambda row: sum(map(len, examples[row].fields.values())))
    return by_length[: max(1, len(rows) * 3 // 4)]
