"""The command line. Commands import what they need when they run, so that --help is quick."""

import io
import logging
import os
import signal
import sys

import typer

from promptsweep.cli import (
    cluster,
    deploying,
    evaluating,
    exporting,
    init,
    labelling,
    reporting,
    starting,
    sweeping,
)
from promptsweep.search.errors import PromptsweepError

app = typer.Typer(
    help="Choose a few-shot prompt's example order, template and label words without a dev set.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which can hold a password
    rich_markup_mode=None,
)
for command in (
    starting.demo,
    init.init,
    starting.check,
    sweeping.run,
    evaluating.evaluate,
    reporting.report,
    reporting.table,
    exporting.export,
    deploying.predict,
    labelling.suggest,
    labelling.refit,
    cluster.submit,
    cluster.worker,
    cluster.status,
):
    app.command()(command)
app.callback()(cluster.launcher_options)


def main() -> None:
    # SIGTERM unwinds like Ctrl-C, so that leased work is handed back and partial files removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # An idle thread of torch's spins for milliseconds, which on a busy machine keeps the core from
    # the thread that it waits for. This many turns still bridge the gap between two kernels.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    logging.basicConfig(format="%(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="promptsweep")
    except PromptsweepError as error:
        sys.exit(f"Error: {error}")
