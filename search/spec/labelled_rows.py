"""A spec's labelled rows: examples, tuning rows and evaluation rows, checked against each other."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from promptsweep.search.data.readers import Labelled, read_labelled
from promptsweep.search.errors import InputError
from promptsweep.search.plan import Plan, random_stream
from promptsweep.search.prompts.prompt import Example, Fields
from promptsweep.search.spec.keys import Spec
from promptsweep.search.values import digest

MAX_LABELLED = 200_000
NAMED = 3  # texts that a note quotes


class Evaluation(NamedTuple):
    examples: list[Example]
    notes: list[str]


def text_key(fields: Fields) -> str:
    """Equal for texts that differ only in case or spacing."""
    return digest({name: text.casefold().split() for name, text in fields.items()})[:12]


def read_examples(spec: Spec) -> Labelled:
    if spec.examples is None:
        return Labelled([], [], [])
    known = [*spec.classes, *(spec.label_words[0] if spec.label_words else ())]
    found = read_labelled(spec.examples, spec.fields, spec.label_column, spec.encoding, known)
    if not found.examples and not spec.classes:
        raise InputError(
            f"{_where(spec.examples, 'The examples')} has no row with a label. "
            "Label some, or name the classes under `classes`."
        )
    return found._replace(notes=[*found.notes, *repeats(found.examples)])


def repeats(examples: Iterable[Example]) -> list[str]:
    """Notes on texts that stand more than once."""
    alike: dict[str, list[Example]] = {}
    for example in examples:
        alike.setdefault(text_key(example.fields), []).append(example)
    repeated, disputed = list[str](), list[str]()
    for group in (group for group in alike.values() if len(group) > 1):
        text, labels = " / ".join(group[0].fields.values()), sorted({e.label for e in group})
        quoted = repr(text if len(text) <= 60 else text[:60] + "...")
        if len(labels) > 1:
            disputed.append(f"{quoted} ({', '.join(labels)})")
        else:
            repeated.append(quoted)
    kinds = {"are repeated among the examples": repeated, "have two or more labels": disputed}
    return [
        f"{len(texts):,} text(s) {kind}: {', '.join(texts[:NAMED])}"
        + (", ..." if len(texts) > NAMED else ".")
        for kind, texts in kinds.items()
        if texts
    ]


def read_tuning(source: Any, plan: Plan, encoding: str | None) -> tuple[Example, ...]:
    return tuple(_of_known_classes(source, plan, encoding, None).examples)


def read_evaluation(
    source: Any, plan: Plan, encoding: str | None = None, limit: int | None = None
) -> Evaluation:
    """Rows to measure on, less those that the classifier learns from."""
    rows, notes = _of_known_classes(source, plan, encoding, limit)
    where = _where(source, "The evaluation data")
    tuned = {text_key(row.fields) for row in plan.tuning} if plan.role == "search" else set()
    if tuned and (shared := sum(text_key(row.fields) in tuned for row in rows)):
        raise InputError(f"{where} shares {shared} row(s) with `tuning`. Keep the two apart.")
    kept, left_out = unseen(rows, {text_key(row.fields) for row in plan.labelled}, where)
    return Evaluation(kept, [*notes, *left_out])


def unseen(rows: Sequence[Example], learnt: set[str], where: str) -> Evaluation:
    """``learnt`` holds the `text_key` of each labelled row that the classifier was made from."""
    kept = [row for row in rows if text_key(row.fields) not in learnt]
    if not kept:
        raise InputError(
            f"All {len(rows):,} row(s) of {where} are also examples, so they would say nothing "
            "about accuracy. Evaluate on other rows."
        )
    note = (
        f"{len(rows) - len(kept):,} of the {len(rows):,} evaluation rows are also examples, "
        "and were left out."
    )
    return Evaluation(kept, [note] * (len(kept) < len(rows)))


def _of_known_classes(
    source: Any, plan: Plan, encoding: str | None, limit: int | None
) -> Evaluation:
    fields, label = plan.settings.fields, plan.settings.label_column
    rows, _, notes = read_labelled(source, fields, label, encoding, plan.classes)
    where = _where(source, "The labelled data")
    if not rows:
        raise InputError(f"{where} has no row with a label in the column {label!r}.")
    if limit:  # the same rows for every seed, as in the paper
        rows = [rows[i] for i in sorted(random_stream(0, "eval").permutation(len(rows))[:limit])]
    if len(rows) > MAX_LABELLED:
        raise InputError(f"{where} has over {MAX_LABELLED:,} rows. Set `eval_rows` to sample it.")
    if unknown := sorted({row.label for row in rows} - set(plan.classes)):
        raise InputError(
            f"{where} has the label {unknown[0]!r}, which no example has. Rename it, or add "
            "examples of it. If it marks rows of no class, measure the export instead: "
            f"`promptsweep evaluate PROMPT --data FILE`. The classes are {list(plan.classes[:20])}."
        )
    return Evaluation(rows, notes)


def _where(source: Any, otherwise: str) -> str:
    return str(getattr(source, "path", otherwise))
