"""The paper's own figures, as cells of the table."""

from collections.abc import Collection
from importlib.resources import files

import pandas as pd
import yaml

CREDIT = (
    "Published rows are from Lu et al. 2022 (top 4 of 24 orderings, 5 seeds, their own draws of "
    "examples and evaluation rows), and were not measured here."
)


def published_cells(tasks: Collection[str]) -> pd.DataFrame:
    """The figures on ``tasks``, or on all of the paper's tasks if it has none of those."""
    text = (
        files("promptsweep.analysis.tables").joinpath("published.yaml").read_text(encoding="utf-8")
    )
    paper = yaml.safe_load(text)
    wanted = set(tasks) & set(paper["tasks"]) or set(paper["tasks"])
    cells = pd.DataFrame(
        {"setup": f"{setup} (published)", "task": task, "method": method, "accuracy": value / 100}
        for setup, methods in paper["setups"].items()
        for method, values in methods.items()
        for task, value in zip(paper["tasks"], values if isinstance(values, list) else [values])
        if task in wanted
    )
    return cells.assign(published=True, incomplete=False, notes=[()] * len(cells))
