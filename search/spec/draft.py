"""Drafts a commented spec from a file of labelled examples."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from promptsweep.search.data.cells import clean_name, column_key
from promptsweep.search.data.readers import Labelled, open_table, read_labelled
from promptsweep.search.data.sources import DataFile
from promptsweep.search.errors import InputError
from promptsweep.search.prompts.template import slot_name
from promptsweep.search.space.examples import MAX_SHOWN
from promptsweep.search.spec.columns import Cells, guess_columns, names_for_headerless, sample_cells
from promptsweep.search.spec.encoders import ENGLISH, MULTILINGUAL, choose_encoder

LISTED_CLASSES = 12  # more than these would crowd the rest off the screen


class Draft(NamedTuple):
    file: DataFile  # with names for its columns, if it has no header
    fields: list[str]
    label: str
    rows: Labelled
    words: dict[str, str]  # class -> the word that the model sees

    @property
    def counts(self) -> Counter[str]:
        return Counter(example.label for example in self.rows.examples)


def inspect_examples(file: DataFile, fields: Sequence[str], label: str | None) -> Draft:
    """Guess whichever of the text columns and the label column is not given."""
    given = [*fields, *filter(None, [label])]
    table = open_table(file, expect=given)
    cells = sample_cells(table)
    fields, label = guess_columns(table, cells, fields, label)
    has_rows_for_names = file.format in (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
    # "1-1" is the answer to a doubt about the second row, and says nothing of the first.
    unconfirmed = has_rows_for_names and not given and file.header in (None, "1-1")
    if unconfirmed and (names := names_for_headerless(cells, fields, label, table)):
        file, fields, label = file.model_copy(update={"header": tuple(names)}), ["text"], "label"
    # `text` finds `data.text` when no other name ends so, and then suits a plain CSV file too.
    ends = Counter(column_key(name.rpartition(".")[2]) for name in cells)
    for i, name in enumerate(fields):
        if (
            name not in [*given, *table.columns]
            and ends[column_key(end := name.split(".")[-1])] == 1
        ):
            fields[i] = end
    fields = list(map(clean_name, fields))
    if "label" in fields:
        raise InputError("A template keeps {label} for the class. Rename that text column.")
    rows = read_labelled(file, fields, label)
    draft = Draft(file, fields, clean_name(label), rows, _label_words(file, label, rows, cells))
    if not 2 <= len(draft.counts) <= MAX_SHOWN:
        raise InputError(
            f"{table.name} has {len(draft.counts):,} class(es) in its column {label!r}, and needs "
            f"2 to {MAX_SHOWN:,}. Correct the labels, or name another column with --label."
        )
    return draft


def spec_text(draft: Draft, model: str, endpoint: str | None, keys: Mapping[str, object]) -> str:
    """``keys`` holds `examples`, and perhaps `unlabelled`, `eval` and `encoding`."""

    def optional(key: str, example: str) -> str:
        return f"{key}: {_quoted(keys[key])}" if key in keys else f"# {key}: {example}"

    inputs = "".join(f"{_cue(name, 'Text')}: {{{slot_name(name)}}}\n" for name in draft.fields)
    template = _quoted(f"{inputs}{_cue(draft.label, 'Label')}: {{label}}")
    words = draft.words
    pairs = [f"{_quoted(name)}: {_quoted(word)}" for name, word in words.items()]
    few = len(words) <= LISTED_CLASSES
    prior = _quoted(dict.fromkeys(words, 1)) if few else "{CLASS: 1, ...}"
    encoder = choose_encoder(" ".join(example.fields.values()) for example in draft.rows.examples)
    baseline = f"Classify this.\n{inputs}Answer: {{label}}"
    lines = [
        "# A Hugging Face name or folder, or the model's name at the endpoint.",
        f"model: {_quoted(model)}",
        "# An OpenAI-compatible server. For a key, set PROMPTSWEEP_KEY_URLS=VARIABLE=URL.",
        f"{'' if endpoint else '# '}endpoint: {{url: {_quoted(endpoint or 'http://localhost:8000/v1')}}}",
        "# A small model that runs here and helps the classifier. Remove the key to do without.",
        *[f"# For languages other than English: {MULTILINGUAL}"] * (encoder == ENGLISH),
        f"encoder: {encoder}",
        "",
        "# The labelled examples. Paths are relative to this file.",
        f"examples: {_quoted(keys['examples'])}",
        f"label_column: {_quoted(draft.label)}",
        *([optional("encoding", "")] if "encoding" in keys else []),
        "# How many examples of each class the prompt shows.",
        "# shots_per_class: 4",
        "# Show fewer if they do not fit the model's window. The classifier still learns from all.",
        "fit_examples: true",
        "# Real inputs to choose on. Default: the rows with no label, or model-written ones.",
        optional("unlabelled", "backlog.csv"),
        "# More labelled rows, to measure accuracy. They never affect the choice.",
        optional("eval", "eval.csv"),
        "# What classes mean. A class that is named here needs no example.",
        "# classes:",
        f"#   {_quoted(next(iter(words)))}: a few words on what belongs here",
        "# How common each class is among your inputs, if you know. Otherwise it is estimated.",
        f"# class_prior: {prior}",
        "",
        "# The prompt that you use now, to compare with. It is scored as it is.",
        f"# baseline: {_quoted(baseline)}",
        "orderings: 24",
        "seed: 1",
        '# instructions: ["Sort each text into one category."]',
        "# Every template is tried with every mapping of label words, in every ordering.",
        "templates:",
        f"  - {template}",
        "# Class -> the word that the model sees. Plain words work better than codes.",
        "label_words:",
        "  - " + ("\n    ".join(pairs) if few else f"{{{', '.join(pairs)}}}"),
    ]
    return "\n".join(lines) + "\n"


def _label_words(file: DataFile, label: str, rows: Labelled, cells: Cells) -> dict[str, str]:
    """The class names as plain words; for class ids, the names in a column such as `label_text`."""
    names = {name: name for name in sorted({example.label for example in rows.examples})}
    wanted = [column_key(f"{label} {ending}") for ending in ("text", "name")]
    spoken: dict[str, str] = {}
    for column in [name for name in cells if column_key(name) in wanted and cells[name]][:1]:
        pairs = read_labelled(file, [column], label, classes=list(names)).examples
        spoken = {pair.label: pair.fields[column] for pair in pairs}
    words = {name: clean_name(spoken.get(name, name).replace("_", " ")) or name for name in names}
    return words if len(set(words.values())) == len(words) else names


def _cue(column: str, default: str) -> str:
    """What the prompt calls a column. A name such as `v1` or `choices` tells the model nothing."""
    name = clean_name(slot_name(re.sub(r"^(\w+\.)+(?=\w+$)", "", column))).rstrip(":")
    meaningless = re.fullmatch(r"(?i)[qv]?\d+\b.{0,12}|choices|accept|", name)
    return default if meaningless else name[0].upper() + name[1:]


def _quoted(value: object) -> str:
    """JSON is YAML, but for some control characters that YAML wants escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufffe\uffff]", lambda m: f"\\u{ord(m[0]):04x}", text)
