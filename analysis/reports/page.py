"""The report: one study as one HTML page that needs no network and runs no script."""

from collections import Counter
from functools import partial
from pathlib import Path

import jinja2

from promptsweep.analysis.reports import sections
from promptsweep.analysis.reports.plots import charts, quality_charts
from promptsweep.analysis.results import Results
from promptsweep.analysis.setups import setting_texts
from promptsweep.analysis.stats.answers import flips
from promptsweep.analysis.stats.bootstrap import ranking_intervals
from promptsweep.analysis.stats.variants import AXES, candidates
from promptsweep.analysis.verdicts import on_baseline, on_winner
from promptsweep.search.data.atomic import atomic
from promptsweep.search.errors import InputError


def report(results: Results, path: str | Path) -> None:
    """Write the page to ``path``, whole or not at all."""
    if not isinstance(results, Results) or results.snapshot.plan.role != "search":
        raise InputError("A report is of one study, and not of its `/split` companion.")
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write {path}. End its name with .html.")
    with atomic(path) as draft:
        draft.write_text(_render(results), encoding="utf-8", errors="backslashreplace")


def _render(results: Results) -> str:
    best, frame, intervals = results.best, candidates(results), ranking_intervals(results)
    varied = [axis for axis in AXES if frame[axis].nunique() > 1]
    flipping = sections.if_possible(partial(flips, on=sections.shown_inputs(results)), results)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = lambda x, style: format(x, style) if x == x else "-"
    return environment.get_template("page.html").render(
        results=results,
        best=best,
        prompt=sections.prompt_parts(best),
        verdict=on_winner(results.snapshot),
        states=Counter(frame.state),
        total=len(frame),
        ranking=sections.ranking_rows(results, frame, intervals),
        digits=".3f" if intervals.score.max() - intervals.score.min() > 0.05 else ".4f",
        contenders=len(intervals),
        shows_order=frame.ordering.nunique() > 1,
        varied=[axis for axis in varied if axis != "example_set"],  # the order shows the set
        colours=sections.colours(results),
        winner_shares=sections.class_shares(results, int(frame.trial[0]), calibrated=True),
        probes=sections.probe_rows(results, int(frame.trial[0])),
        unstable=sections.unstable_rows(flipping),
        comparison=sections.comparison_blocks(results),
        quality=results.quality if results.snapshot.answers else None,
        quality_plots=quality_charts(results),
        doubtful=sections.doubtful_rows(results),
        baseline=on_baseline(results.snapshot),
        plots=charts(results, varied, flipping),
        failures=Counter(frame.error.dropna()).most_common(5),
        settings=setting_texts(results.snapshot.study),
    )
