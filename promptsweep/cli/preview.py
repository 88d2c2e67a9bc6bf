"""Prints what `check` found, on one screen unless the whole of it is asked for."""

from collections.abc import Sequence

from promptsweep.cli.terminal import duration, say
from promptsweep.launch.check import Preview
from promptsweep.search.plan import Plan
from promptsweep.search.selection.selector import LEAST_MASS

PROMPT_LINES, WIDTH, LISTED_CLASSES = 20, 100, 6  # the lines are shared by the formats


def show_previews(name: str, plan: Plan, previews: Sequence[Preview], *, full: bool) -> None:
    for preview in previews:
        say(f"{name}: the first candidate, in the {preview.prompt.format} format", "bold")
        text = preview.prompt.preview()
        say(text if full else _abridged(text, PROMPT_LINES // len(previews)))
        tokens = ["".join(f"[{token}]" for token in label) for label in preview.label_tokens]
        listed = tokens[: None if full else LISTED_CLASSES]
        say(f"\nLabel tokens: {', '.join(listed)}{', ...' * (len(listed) < len(plan.classes))}")
        window = f"{preview.window:,}" if preview.window else "unknown"
        say(
            f"Context: {preview.opening_tokens:,} tokens, and {preview.input_tokens:.0f} for an "
            f"input; {preview.longest:,} at most. The window is {window}."
        )
        if preview.shortened:
            say(f"{preview.shortened} input(s) will be shortened to fit.", "yellow")
        say(f"Probability mass on the label words: {preview.label_mass:.1%}")
        if preview.label_mass < LEAST_MASS:
            say("That is too little to rank prompts by. Try other label words.", "yellow")
        say()
    for note in (*(f"Examples: {note}." for note in plan.notes), *plan.data_notes):
        say(note, "yellow")
    if len(previews) > 1 and plan.settings.format == "auto":
        say("The sweep tries both formats on a few probes, and goes on with the better.")
    cost = max(previews, key=lambda preview: preview.tokens)
    requests = "" if cost.requests is None else f", {cost.requests:,} requests"
    say(
        f"Expected: {cost.candidates:,} candidates, {cost.scores:,} scores{requests}, about "
        f"{cost.tokens:,} tokens and {duration(cost.seconds)} on one worker."
    )


def _abridged(text: str, most: int) -> str:
    lines = [line if len(line) <= WIDTH else line[: WIDTH - 3] + "..." for line in text.split("\n")]
    if len(lines) > most:
        head, tail = most * 2 // 3, most // 3
        lines[head:-tail] = [f"[{len(lines) - head - tail} more lines; --full shows them]"]
    return "\n".join(lines)
