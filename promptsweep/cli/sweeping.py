"""The command that runs a sweep and prints what it delivered."""

from pathlib import Path
from typing import Annotated

from typer import Option

from promptsweep.cli import exporting, options
from promptsweep.search.errors import InputError


def run(
    spec: options.SpecFile,
    storage: options.Storage = None,
    study: Annotated[str | None, Option(metavar="NAME", help="Default: the spec's name.")] = None,
    workers: options.Workers = None,
    retry_failed: options.RetryFailed = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also export the winner, as `export` does.")
    ] = None,
) -> None:
    """Start or resume a sweep, evaluate it if the spec has `eval`, and print the ranking."""
    from promptsweep import api
    from promptsweep.analysis.results import Results
    from promptsweep.cli import progress, summary
    from promptsweep.cli.terminal import say
    from promptsweep.launch.outputs import check_not_read, spec_files
    from promptsweep.launch.run import run_studies
    from promptsweep.launch.submit import retry_failed as queue_again
    from promptsweep.search.spec.yaml_file import read_specs

    specs = read_specs(spec, study)
    if output:
        check_not_read(output, [spec, *spec_files(specs[0])])
        exporting.check_export_path(output)
        if len(specs) > 1:
            raise InputError(f"{spec} is a suite, so it has no one winner. Use `export --study`.")
    db, names = api.submit(specs, storage)
    if retry_failed:
        queue_again(db, names)
    with progress.watching(db, names):
        run_studies(db, names, workers)
    summary.show_studies(db, [each.name for each in specs], hint=not output)
    if output:
        Results(db, names[0]).export().save(output)
        say(f"\n{exporting.next_step(output)}")
