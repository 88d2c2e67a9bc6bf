"""Guesses which columns of a table hold the text and the label, from their names and cells."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice

from promptsweep.search.data.cells import CODE, cell_text, column_key
from promptsweep.search.data.table import Row, Table, listing
from promptsweep.search.errors import InputError

type Cells = Mapping[str, list[str]]  # the filled cells of each column, in a sample of the rows

# A name is judged by its last word, which may be plural. Earlier words here are surer.
_LABEL_WORDS = (
    "label category categorie class classe classification intent sentiment topic theme target "
    "choice accept queue team department tag kategorie catégorie categoría categoria etiqueta "
    "категория 标签 类别 分类 ラベル カテゴリ"
)
_TEXT_WORDS = (
    "text body message comment review content description feedback utterance sentence tweet query "
    "question answer response verbatim narrative summary texte texto nachricht текст 文本 内容 本文"
)
_METADATA_WORDS = (
    "id name email url date time timestamp at created updated by author user agent assignee coder "
    "annotator reporter status priority channel source language lang country split prediction"
)
_TEXT_SETS = (
    "text",
    "premise hypothesis",
    "subject body",
    "sentence1 sentence2",
    "question1 question2",
)
# An address, or a date with words in it.
_NOT_PROSE = re.compile(r"\S+(@|://)\S+|\D{0,20}\d.{0,16}\d:\d\d.{0,12}|.{0,20} (19|20)\d\d")


def sample_cells(table: Table) -> Cells:
    """The first rows, and some from all the rest: a file may be sorted by class."""
    rows = iter(table)
    sample = [*islice(rows, 1000), *islice(rows, 0, 1_000_000, 200)]
    cells: dict[str, list[str]] = {}
    for name in table.names():
        cells[name] = []
        with suppress(InputError):  # a repeated name, which is a fault only if it is chosen
            table.position(name)
            cells[name] = [text for row in sample if (text := _text(table, row, name))]
    return cells


def guess_columns(
    table: Table, cells: Cells, fields: Sequence[str], label: str | None
) -> tuple[list[str], str]:
    """Fill in what is not given. A given name that holds nested values narrows the guess."""
    if next(iter(table), None) is None:
        raise InputError(f"{table.name} has no rows below its header. Add labelled examples.")
    given = {column_key(name) for name in [*fields, label or ""]}
    free = {name: values for name, values in cells.items() if column_key(name) not in given}
    inside = _inside(cells, label)
    if not label or inside:
        label = _named_label(inside or free)
    free.pop(label or "", None)
    texts = [text for name in fields for text in _text_columns(_inside(cells, name)) or [name]]
    texts = texts or _text_columns(free)
    choices = _repeating({n: values for n, values in (inside or free).items() if n not in texts})
    if texts and (label or len(choices) == 1):
        return texts, label or choices[0]
    hint = f"It may be {listing(choices)}. " if texts and choices else ""
    raise InputError(
        f"Cannot tell which column of {table.name} holds the {'labels' if texts else 'text'}. "
        f"{hint}Name it with {'--label' if texts else '--text'}. Its columns are "
        f"{listing(list(cells))}. If those are data, give names, as in --header label,text."
    )


def names_for_headerless(cells: Cells, fields: list[str], label: str, table: Table) -> list[str]:
    """Column names, if what was taken for the header is the first row of data; else none."""
    name = fields[0]
    words = len(name.split()) + sum(letter > "\u0e00" for letter in name) // 2  # Thai, Chinese, ...
    if _rank(name, _TEXT_WORDS) is not None and words < 3:
        return []
    recurs = column_key(label) in map(column_key, cells[label])
    if list(table.columns) == [str(i) for i in range(len(table.columns))]:  # as pandas numbers them
        return []
    asks = name.endswith(("?", "\uff1f", ":"))
    prompts = asks and not any(text.endswith(name[-1]) for text in cells[name])
    sentence = words > 3 and not prompts and _rank(label, _LABEL_WORDS) is None
    roles = {name: "text", label: "label"}
    names = [roles.get(one, f"column_{i}") for i, one in enumerate(table.columns, 1)]
    if recurs and words > 1:
        return names
    if recurs or (sentence and len(names) < 4):
        raise InputError(
            f"{table.name} may have no header: its first row is {listing(table.columns)}. If that "
            f"is data, give --header {','.join(names)}. If not, name a column with --label."
        )
    return []


def _text(table: Table, row: Row, name: str) -> str:
    try:
        return table.text(row, name)
    except InputError:  # raised again if this column is chosen
        return cell_text(row.cells[table.position(name)])


def _inside(cells: Cells, name: str | None) -> Cells:
    start = column_key(f"{name}.")
    nested = name and column_key(name) not in map(column_key, cells)
    return {n: values for n, values in cells.items() if nested and column_key(n).startswith(start)}


def _rank(name: str, words: str) -> int | None:
    """The place in ``words`` of the last word of a name such as `gold_labels` or `TicketId`."""
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*\)|\{.*\}", " ", name)
    last = ["", *re.findall(r"[^\W_]+", plain.casefold())][-1]
    return next((i for i, word in enumerate(words.split()) if last in (word, f"{word}s")), None)


def _named_label(cells: Cells) -> str | None:
    """A column of one value, or of a model's predictions, is the last resort."""
    ranks = {
        name: (len(set(values)) < 2, "predict" in name.lower(), rank, len(name))
        for name, values in cells.items()
        if (rank := _rank(name, _LABEL_WORDS)) is not None
        and (len(set(values)) > 1 or column_key(name) in ("label", "labels"))
        and sum(map(len, values)) <= 100 * len(values)  # longer cells are prose
    }
    return min(ranks, key=ranks.__getitem__, default=None)


def _repeating(cells: Cells) -> list[str]:
    """The columns that could hold classes, without the less likely ones if others remain."""
    names = [name for name, values in cells.items() if 1 < len(set(values)) < len(values)]
    names = [name for name in names if _rank(name, _METADATA_WORDS) is None] or names
    return [name for name in names if len(set(cells[name])) <= 0.7 * len(cells[name])] or names


def _text_columns(cells: Cells) -> list[str]:
    """The usual names, or else the column with most prose. Not every script has spaces to count."""
    by_key = {column_key(name): name for name, values in cells.items() if values}
    for keys in map(str.split, _TEXT_SETS):
        if all(key in by_key for key in keys):
            return [by_key[key] for key in keys]

    def prose(name: str) -> tuple[bool, int]:
        texts = [t for t in set(cells[name]) if not (CODE.fullmatch(t) or _NOT_PROSE.fullmatch(t))]
        letters = len("".join(filter(str.isalpha, "".join(texts))).encode())
        likely = len(texts) > 1 and _rank(name, _METADATA_WORDS) is None
        return likely, letters * (1 if _rank(name, _TEXT_WORDS) is None else 4)

    return [max(by_key.values(), key=prose)] if by_key else []
