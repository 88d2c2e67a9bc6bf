"""Many studies as the paper's table."""

import tempfile
from collections import defaultdict
from pathlib import Path

import pandas as pd

from promptsweep.analysis.baselines import METHODS
from promptsweep.analysis.setups import TASK_SETTINGS, differing, setting_texts, setup_names
from promptsweep.analysis.suites import Studies, Suite, as_list, not_evaluated
from promptsweep.analysis.tables import layout, markup
from promptsweep.analysis.tables.published import CREDIT, published_cells
from promptsweep.analysis.tables.seed_means import Run, mean_cells, read_run, task_cells
from promptsweep.search.data.atomic import atomic
from promptsweep.search.data.writers import write_table
from promptsweep.search.errors import InputError
from promptsweep.search.spec.presets import preset_names

FORMATS = {".txt": "text", ".md": "markdown", ".csv": "csv", ".tex": "latex"}
_COLUMNS = ["setup", "published", "task", "method", "accuracy", "sd", "candidate_sd", "seeds"]
_COLUMNS += ["gain", "gap_closed", "worse", "incomplete", "notes"]


class Table:
    def __init__(self, cells: pd.DataFrame, notes: list[str]) -> None:
        self._cells, self.notes = cells, notes

    def __repr__(self) -> str:
        return self.render()

    def _repr_markdown_(self) -> str:
        return self.render("markdown")

    def to_dataframe(self) -> pd.DataFrame:
        """A row for each setup, task and method. The mean over tasks has the task `(mean)`."""
        return self._cells.assign(notes=self._cells.notes.map(" ".join))

    def render(self, format: str = "text", width: int | None = None) -> str:
        """As text (folded to ``width``), markdown, csv or latex."""
        if format not in FORMATS.values():
            raise InputError(f"Unknown format {format!r}. Use {', '.join(FORMATS.values())}.")
        if format == "csv":
            frame = self.to_dataframe().round(6).astype(object)
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "table.csv")
                write_table(path, _COLUMNS, frame.where(frame.notna(), None).to_numpy())
                return path.read_text(encoding="utf-8")
        page = layout.lay_out(self._cells, self.notes)
        if format == "text":
            return markup.text(page, width)
        return markup.markdown(page) if format == "markdown" else markup.latex(page)

    def save(self, path: str | Path, format: str | None = None) -> None:
        """In ``format``, or in the one that the file's suffix names."""
        if not (format := format or FORMATS.get(Path(path).suffix.lower())):
            raise InputError(f"Cannot write {path}. End its name with one of {', '.join(FORMATS)}.")
        with atomic(path) as draft:
            draft.write_text(self.render(format), encoding="utf-8")


def table(studies: Studies, top_k: int | None = None, *, published: bool = False) -> Table:
    """Accuracy by method and task, averaged over seeds, with a block for each setup."""
    sources = [(r.snapshot.db, r.snapshot.study, r) for r in as_list(studies)]
    waiting = (
        [(studies.db, s, None) for s in studies.unstarted] if isinstance(studies, Suite) else []
    )
    found = [*sources, *waiting]
    if not found:
        raise InputError("There is no study to tabulate. A `/split` study only feeds its row.")
    runs = [read_run(*each, top_k) for each in found]
    if all(run.problem == "not evaluated" for run in runs):
        raise not_evaluated()
    setups: dict[str, list[Run]] = defaultdict(list)
    for name, run in zip(setup_names([each[:2] for each in found]), runs):
        setups[f"{name}, top {top_k or run.study.plan.settings.top_k}"].append(run)
    blocks = [_cells(name, members) for name, members in setups.items()]
    notes = [note for name, members in setups.items() for note in _differences(name, members)]
    if published:
        paper = published_cells({run.study.plan.task for run in runs})
        blocks += [block for _, block in paper.groupby("setup", sort=False)]
        notes.append(CREDIT)
    cells = pd.concat(map(_with_mean, blocks), ignore_index=True)
    return Table(cells.astype({"seeds": "Int64"}), notes)


def _cells(setup: str, runs: list[Run]) -> pd.DataFrame:
    tasks = defaultdict(list)
    for run in runs:
        tasks[run.study.plan.task].append(run)
    seeds = max(map(len, tasks.values()))
    rows = [cell | {"task": task} for task in tasks for cell in task_cells(tasks[task], seeds)]
    return pd.DataFrame(rows).assign(setup=setup, published=False)


def _with_mean(cells: pd.DataFrame) -> pd.DataFrame:
    """One setup's cells and their mean, in the paper's order of tasks and methods."""
    cells = cells.reindex(columns=_COLUMNS)
    keys = {"setup": cells.setup.iloc[0], "published": cells.published.iloc[0], "task": layout.MEAN}
    tasks = [*preset_names(), *sorted(set(cells.task)), layout.MEAN]
    places = {"task": tasks.index, "method": list(METHODS).index}
    cells = pd.concat([cells, mean_cells(cells).assign(**keys)])
    return cells.sort_values(["method", "task"], key=lambda column: column.map(places[column.name]))


def _differences(setup: str, runs: list[Run]) -> list[str]:
    """What the mean column averages over, besides the tasks' data."""
    tasks = {run.study.plan.task: setting_texts(run.study) for run in runs}
    names = [name for name in differing(list(tasks.values())) if name in TASK_SETTINGS]
    if "shots_per_class" in names:
        counts = defaultdict(list)
        for task, texts in tasks.items():
            counts[texts["shots_per_class"].replace("null", "not set")].append(task)
        detail = "; ".join(f"{shots} for {', '.join(which)}" for shots, which in counts.items())
        names[names.index("shots_per_class")] += f" ({detail})"
    return [f"{setup}: the tasks differ in {', '.join(names)}."] if names else []
