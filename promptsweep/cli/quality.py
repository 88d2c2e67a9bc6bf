"""Prints how good a classifier is on labelled rows."""

from promptsweep.analysis.quality import Quality
from promptsweep.cli.terminal import say, show_table

CONFUSIONS = 5


def show_quality(quality: Quality) -> None:
    rows, outside = quality.rows, quality.out_of_scope
    say(
        f"Accuracy: {quality.accuracy:.1%} on {len(rows):,} rows (95% interval {quality.low:.1%} "
        f"to {quality.high:.1%}). Macro-F1: {quality.macro_f1:.1%}.",
        "bold",
    )
    say(f"{rows.review.sum():,} row(s) would go to review ({rows.review.mean():.0%}).")
    if len(outside):
        labels = list(outside.label.value_counts().index)
        say(
            f"{len(outside):,} row(s) are of no known class ({', '.join(labels[:5])}"
            f"{', ...' * (len(labels) > 5)}). The {outside.review.sum():,} of them that go to "
            "review count as right."
        )
    for note in quality.notes:
        say(note, "yellow")
    recalls = quality.by_class.recall.dropna().items()
    say(f"\nRecall, the lowest first: {', '.join(f'{name} {r:.0%}' for name, r in recalls)}.")
    if len(confusions := quality.confusions.head(CONFUSIONS)):
        say("\nThe commonest confusions", "bold")
        show_table(("label", "predicted as", "rows"), confusions.to_numpy().tolist())
    say("\nAccuracy against the share reviewed", "bold")
    curve = quality.review_curve()
    show_table(
        ("reviewed", *map("{:.0%}".format, curve.reviewed)),
        [
            ("the rest", *map("{:.1%}".format, curve.rest)),
            ("all, once corrected", *map("{:.1%}".format, curve.overall)),
        ],
    )
