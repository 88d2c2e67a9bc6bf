"""Prints what `check` found."""

from collections.abc import Sequence

from promptsweep.cli.terminal import duration, say, show_table
from promptsweep.launch.check import Preview
from promptsweep.search.plan import Plan
from promptsweep.search.selection.selector import LEAST_MASS


def show_previews(name: str, plan: Plan, previews: Sequence[Preview]) -> None:
    for preview in previews:
        say(f"{name}: the first candidate, in the {preview.prompt.format} format", "bold")
        say(preview.prompt.preview() + "\n")
        tokens = [" ".join(map(repr, label)) for label in preview.label_tokens]
        show_table(("class", "label tokens"), zip(plan.classes, tokens))
        window = f"{preview.window:,}" if preview.window else "unknown"
        say(
            f"\nContext: the prompt takes {preview.opening_tokens:,} tokens, an input "
            f"{preview.input_tokens:.0f} more on average, {preview.longest:,} in all at most. "
            f"The window is {window}."
        )
        if preview.shortened:
            say(f"{preview.shortened} input(s) will be shortened to fit.", "yellow")
        say(f"Probability mass on the label words: {preview.label_mass:.1%}")
        if preview.label_mass < LEAST_MASS:
            say("That is too little to rank prompts by. Try other label words.", "yellow")
        say()
    for note in plan.notes:
        say(f"Examples: {note}.", "yellow")
    if len(previews) > 1 and plan.settings.format == "auto":
        say("The sweep tries both formats on a few probes, and goes on with the better.")
    cost = max(previews, key=lambda preview: preview.tokens)
    requests = "" if cost.requests is None else f", {cost.requests:,} requests"
    say(
        f"Expected: {cost.candidates:,} candidates, {cost.scores:,} scores{requests}, about "
        f"{cost.tokens:,} tokens and {duration(cost.seconds)} on one worker.\n"
    )
