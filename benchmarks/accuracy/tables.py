"""Prints the figures and plots them against labels: python -m benchmarks.accuracy.tables FOLDER"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.accuracy.corpus_tasks import CORPORA
from benchmarks.accuracy.measures import ADDED_LABELS
from benchmarks.accuracy.tasks import DEVELOPMENT, PAPER, REAL, TASKS


def latest(path: Path, keys: list[str]) -> pd.DataFrame:
    """A figure that was measured again replaces the earlier one."""
    return pd.read_json(path, lines=True).groupby(keys).last().reset_index()


def by_task(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each figure: its mean over the draws of each task, and over groups of tasks."""
    table = runs.drop(columns=["setting", "seed"]).groupby("task").mean().T.dropna(how="all")
    table = table[[task for task in TASKS if task in table]]
    groups = {
        "paper": table.columns.isin(PAPER),
        "real": table.columns.isin(set(REAL) - {"banking77-5"}),
        "corpora": table.columns.isin(CORPORA),
        "held out": ~table.columns.isin(DEVELOPMENT),
        "all": table.columns != "banking77-5",
    }
    return table.assign(**{name: table.loc[:, own].mean(axis=1) for name, own in groups.items()})


def plot_labels(table: pd.DataFrame, path: Path) -> None:
    tasks = [task for task in REAL if task in table and table[task].notna()["suggested 20"]]
    figure = Figure(figsize=(2.6 * len(tasks), 2.9), layout="constrained")
    lines = {"suggested": "promptsweep", "random": "promptsweep", "SetFit": "SetFit"}
    for axes, task in zip(figure.subplots(1, len(tasks), squeeze=False)[0], tasks):
        for way, start in lines.items():
            names = {0: start} | {count: f"{way} {count}" for count in ADDED_LABELS}
            points = pd.Series({count: table[task].get(name) for count, name in names.items()})
            label = "SetFit, random" if way == start else f"promptsweep, {way}"
            axes.plot(points.dropna(), marker="o", label=label)
        axes.set(title=task, xlabel="labels added", xticks=[0, *ADDED_LABELS])
    figure.axes[0].set_ylabel("accuracy, %")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=90)


def main() -> None:
    folder = Path(sys.argv[1])
    runs = latest(folder / "figures.jsonl", ["setting", "task", "seed"])
    if (folder / "setfit.jsonl").exists():
        runs = runs.merge(latest(folder / "setfit.jsonl", ["task", "seed"]), how="left")
    for setting, own in runs.groupby("setting"):
        table = by_task(own)
        print(f"\n{setting}: {len(own)} runs")
        print(table.to_string(float_format=lambda x: f"{x:.3f}" if 0 < x < 1 else f"{x:.1f}"))
        if "suggested 20" in table.index:
            plot_labels(table, folder / f"labels {setting}.png")


if __name__ == "__main__":
    main()
