"""The loop after a sweep: rows for a person to label, and the classifier fitted with them."""

from pathlib import Path
from typing import Any, NamedTuple

from promptsweep.launch.predict import Predictor
from promptsweep.search import fitting
from promptsweep.search.data.cells import cell_text
from promptsweep.search.data.labels import label_key
from promptsweep.search.data.readers import open_table, read_labelled
from promptsweep.search.data.sources import as_source
from promptsweep.search.data.table import Table
from promptsweep.search.errors import InputError
from promptsweep.search.export import Export
from promptsweep.search.observations import Store
from promptsweep.search.prediction_file import earlier_columns
from promptsweep.search.prompts.prompt import Example
from promptsweep.search.suggestions import suggest_rows

_ROUNDING = 1e-4  # a spreadsheet may have saved the probabilities with fewer digits


class Sheet(NamedTuple):
    columns: list[str]
    rows: list[list[object]]


class Labels(NamedTuple):
    examples: list[Example]
    corrected: int  # how many of them are changed predictions
    notes: list[str]


def suggestion_sheet(predictor: Predictor, table: Table, count: int, store: Store) -> Sheet:
    """The rows most worth labelling, best first, with an empty label column and no predictions."""
    if count < 1:
        raise InputError(f"Cannot suggest {count} rows. Ask for 1 or more.")
    export, earlier = predictor.export, earlier_columns(table.columns)
    label = export.label_column if _has_column(table, export.label_column) else None
    rows = [row for row in table if not (label and table.text(row, label, label=True))]
    inputs = [table.pick(row, export.fields) for row in rows]
    if not (best := suggest_rows(export, predictor.observer_with(store), inputs, count)):
        raise InputError(f"{table.name} has no row that still needs a label. Give other inputs.")
    kept = [place for place in range(len(table.columns)) if place not in earlier]
    added = [] if label else [export.label_column]
    return Sheet(
        [*(table.columns[place] for place in kept), *added],
        [[*(rows[i].cells[place] for place in kept), *[None] * len(added)] for i in best],
    )


def read_labels(export: Export, source: Any) -> Labels:
    """A table's labels, and its predictions that were changed. An unchanged one is no label."""
    table, given, notes = open_table(source, expect=export.fields), list[Example](), list[str]()
    if _has_column(table, export.label_column):
        given, _, notes = read_labelled(
            source, export.fields, export.label_column, None, export.classes
        )
    corrected = _corrections(export, table)
    return Labels([*corrected, *given], len(corrected), notes)


def refitted(predictor: Predictor, source: Any, store: Store) -> tuple[Export, Labels]:
    export = predictor.export
    if not (labels := read_labels(export, source)).examples:
        raise InputError(
            f"{getattr(source, 'path', 'The data')} has no label. Fill in a column "
            f"{export.label_column!r}, or correct the column `prediction` of predict's output."
        )
    return fitting.refit(export, predictor.observer_with(store), labels.examples), labels


def check_no_label_lost(output: Path, export: Export, *, corrections_only: bool) -> None:
    """Refuse to replace a person's work that the classifier has not been fitted with."""
    try:
        labels = read_labels(export, as_source(output))
    except InputError:  # there is no such file, or it is no table of these inputs
        return
    own = labels.examples[: labels.corrected if corrections_only else None]
    if new := len(export.unseen(own)):
        raise InputError(
            f"{output} holds {new:,} label(s) that would be lost. Use them with `refit`, or name "
            "another file with -o."
        )


def _corrections(export: Export, table: Table) -> list[Example]:
    earlier, found = earlier_columns(table.columns), []
    columns = {label_key(table.columns[i][2:]): i for i in earlier if table.columns[i][:2] == "p_"}
    spelled = {label_key(name): name for name in export.classes}
    for row in table if earlier else ():
        said, fields = cell_text(row.cells[earlier[0]]).strip(), table.pick(row, export.fields)
        p = {key: _number(row.cells[place]) for key, place in columns.items()}
        unchanged = p.get(label_key(said), -1) >= max(_ROUNDING, *p.values()) - _ROUNDING / 2
        if said and any(fields.values()) and not unchanged:
            found.append(Example(fields=fields, label=spelled.get(label_key(said), said)))
    return found


def _number(cell: object) -> float:
    text = cell_text(cell).replace(",", ".")
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return 0.0


def _has_column(table: Table, name: str) -> bool:
    try:
        table.position(name)
    except InputError:
        return False
    return True
