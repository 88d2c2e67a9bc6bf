"""Drafts a commented spec from a file of labelled examples."""

import itertools
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from promptsweep.search.data.readers import open_table, read_labelled
from promptsweep.search.data.sources import DataFile
from promptsweep.search.data.table import column_key, listing
from promptsweep.search.errors import InputError
from promptsweep.search.space.examples import SMALL_FILE, USUAL_SHOTS

_LABELS = ("label", "category", "class", "intent", "sentiment", "topic", "type", "queue", "tag")
_TEXTS = (("text",), ("premise", "hypothesis"), ("subject", "body"), ("sentence1", "sentence2"))


class Draft(NamedTuple):
    fields: list[str]
    label: str
    counts: Counter[str]  # examples of each class


def inspect_examples(file: DataFile, fields: Sequence[str], label: str | None) -> Draft:
    """Guess whichever of the text columns and the label column is not given."""
    table = open_table(file, expect=[*fields, *filter(None, [label])])
    names = [name.strip() for name in table.columns if name.strip()]
    rows = [table.pick(row, names) for row in itertools.islice(table, 1000)]
    cells = {name: [row[name] for row in rows] for name in names if name not in fields}
    label = label or _label_column(cells)
    fields = list(fields) or _text_columns({n: c for n, c in cells.items() if n != label})
    if not label or not fields:
        raise InputError(
            f"Cannot tell which column of {table.name} holds the {'text' if label else 'labels'}. "
            f"Name them with --text and --label. Its columns are {listing(names)}."
        )
    if odd := [name for name in fields if name == "label" or set(name) & set("{}\n")]:
        raise InputError(f"A template cannot name the column {odd[0]!r}. Rename it in the file.")
    counts = Counter(example.label for example in read_labelled(file, fields, label).examples)
    return Draft(fields, label, counts)


def _label_column(cells: Mapping[str, list[str]]) -> str | None:
    by_key = {column_key(name): name for name in cells}
    if named := [by_key[key] for key in _LABELS if key in by_key]:
        return named[0]
    repeating = [name for name, values in cells.items() if 1 < len(set(values)) < len(values)]
    return repeating[0] if len(repeating) == 1 else None


def _text_columns(cells: Mapping[str, list[str]]) -> list[str]:
    by_key = {column_key(name): name for name in cells}
    for keys in _TEXTS:
        if all(key in by_key for key in keys):
            return [by_key[key] for key in keys]
    words = {name: sum(len(cell.split()) for cell in column) for name, column in cells.items()}
    return sorted(words, key=words.__getitem__, reverse=True)[:1]


def spec_text(draft: Draft, model: str, endpoint: str | None, sources: Mapping[str, object]) -> str:
    """``sources`` holds `examples`, and perhaps `unlabelled` and `eval`."""

    def quoted(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)  # JSON is YAML

    def optional(key: str, example: str) -> str:
        return f"{key}: {quoted(sources[key])}" if key in sources else f"# {key}: {example}"

    template = "".join(f"{name[0].upper()}{name[1:]}: {{{name}}}\n" for name in draft.fields)
    cue = draft.label[0].upper() + draft.label[1:].replace("{", "").replace("}", "")
    words = {name: name.replace("_", " ") for name in sorted(draft.counts)}
    words = words if len(set(words.values())) == len(words) else {name: name for name in words}
    shots = min(USUAL_SHOTS, *draft.counts.values())
    lines = [
        "# A Hugging Face name or folder, or the model's name at the endpoint.",
        f"model: {quoted(model)}",
        "# An OpenAI-compatible server. Its key stays in the environment; `key_env` names it.",
        f"{'' if endpoint else '# '}endpoint: {{url: {quoted(endpoint or 'http://localhost:8000/v1')}}}",
        "",
        "# The labelled examples. Paths are relative to this file.",
        f"examples: {quoted(sources['examples'])}",
        f"label_column: {quoted(draft.label)}",
        f"{'' if draft.counts.total() > SMALL_FILE else '# '}shots_per_class: {shots}",
        "# Real inputs without labels, to choose on. Otherwise the model writes some.",
        optional("unlabelled", "backlog.csv"),
        "# More labelled rows, to measure accuracy. They never affect the choice.",
        optional("eval", "eval.csv"),
        "# How common each class is among your inputs, if you know. Otherwise it is estimated.",
        f"# class_prior: {quoted(dict.fromkeys(words, 1))}",
        "",
        "# Every template is tried with every mapping of label words, in every ordering.",
        "templates:",
        f"  - {quoted(template + cue + ': {label}')}",
        "# Class -> the word that the model sees. Plain words work better than codes.",
        "label_words:",
        *(
            f"  {' ' if place else '-'} {quoted(name)}: {quoted(word)}"
            for place, (name, word) in enumerate(words.items())
        ),
        "orderings: 24",
        '# instructions: ["Sort each text into one category."]',
        "seed: 1",
    ]
    return "\n".join(lines) + "\n"
