"""Commands that score candidates and print the outcome."""

from pathlib import Path
from typing import Annotated

from typer import Option

from promptsweep.cli import deploying, options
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
    from promptsweep.cli import progress, ranking
    from promptsweep.launch import submit as prepare
    from promptsweep.launch.coordinator import run_studies
    from promptsweep.search.spec.yaml_file import read_specs

    specs = read_specs(spec, study)
    if output:
        deploying.check_export_name(output)
        if len(specs) > 1:
            raise InputError(f"{spec} is a suite, so it has no one winner. Use `export --study`.")
    db, names = api.submit(specs, storage)
    if retry_failed:
        prepare.retry_failed(db, names)
    with progress.watching(db, names):
        run_studies(db, names, workers)
    ranking.show_studies(db, [each.name for each in specs], hint=not output)
    if output:
        deploying.export(output, storage, names[0])


def evaluate(
    data: Annotated[Path, Option(metavar="FILE", help="Labelled rows.")],
    storage: options.Storage = None,
    study: options.Study = None,
    workers: options.Workers = None,
    top_k: options.TopK = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Measure every candidate's accuracy, and compare the picks with the baselines."""
    from promptsweep import api
    from promptsweep.cli import progress, ranking
    from promptsweep.launch.coordinator import run_studies

    source = {"path": data, "encoding": encoding, "sheet": sheet}
    db, names = api.submit_evaluation(source, storage, study)
    with progress.watching(db, names):
        run_studies(db, names, workers)
    ranking.show_studies(db, names[:1], top_k)
