"""Commands that present stored studies. They load no model."""

import shutil
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from promptsweep.cli import options


def report(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.html")] = Path("report.html"),
    storage: options.Storage = None,
    study: options.Study = None,
) -> None:
    """Write one offline page about a study: the winner, the ranking, the probes and plots."""
    from promptsweep import analysis
    from promptsweep.analysis.results import load
    from promptsweep.launch.outputs import check_not_read, database_file

    check_not_read(output, [database_file(storage)])
    analysis.report(load(storage, study), output)
    print(f"Wrote {output}.")


def table(
    storage: options.Storage = None,
    study: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A suite or a study; may be repeated. Default: every study."),
    ] = None,
    top_k: options.TopK = None,
    published: Annotated[bool, Option("--published", help="Add the paper's figures.")] = False,
    format: Annotated[
        Literal["text", "markdown", "csv", "latex"] | None,
        Option(help="Default: text, or what the output's suffix names."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help=".txt, .md, .csv or .tex")
    ] = None,
) -> None:
    """Gather studies into the paper's table: methods by tasks, averaged over seeds."""
    from promptsweep import analysis
    from promptsweep.analysis.suites import load_all
    from promptsweep.launch.outputs import check_not_read, database_file

    if output:
        check_not_read(output, [database_file(storage)])
    found = analysis.table(load_all(storage, study), top_k, published=published)
    if output:
        found.save(output, format)
        print(f"Wrote {output}.")
    else:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        print(found.render(format or "text", width), end="")
