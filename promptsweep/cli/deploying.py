"""Commands that use an export. None of them needs the study."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from promptsweep.cli import options

if TYPE_CHECKING:
    from promptsweep.launch.predict import Predictor
    from promptsweep.search.observations import Store


def predict(
    prompt: options.ExportFile,
    data: Annotated[Path, Argument(metavar="INPUT", help="The rows to classify.")],
    output: Annotated[Path, Option("--output", "-o", help="csv, tsv, xlsx, json(l) or parquet.")],
    review_share: options.ReviewShare = None,
    target_accuracy: options.TargetAccuracy = None,
    lm_share: options.LmShare = 1.0,
    model: options.MovedModel = None,
    endpoint: options.MovedEndpoint = None,
    dtype: options.Dtype = None,
    backend: options.Backend = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    header: options.Header = None,
) -> None:
    """Write INPUT's rows with a prediction, its probabilities and whether to review it."""
    from promptsweep.cli.terminal import say, shares
    from promptsweep.launch.annotation import Annotation, Options
    from promptsweep.launch.labelling import check_no_label_lost
    from promptsweep.launch.outputs import check_not_read
    from promptsweep.search.data.readers import open_table
    from promptsweep.search.data.sources import as_source
    from promptsweep.search.data.writers import check_output, write_table

    predictor = opened(prompt, model, endpoint, dtype, backend)
    export = predictor.export
    check_not_read(output, [data, prompt, export.model.name, export.encoder])
    source = as_source({"path": data, "encoding": encoding, "sheet": sheet, "header": header})
    table = open_table(source, expect=export.fields)
    annotation = Annotation(predictor, table, Options(lm_share, review_share, target_accuracy))
    check_output(output, annotation.columns, annotation.own_cells())
    check_no_label_lost(output, export, corrections_only=True)
    count = table.count()
    with resumable(output, "predicting", count) as (store, advance):
        annotation.classify(store, advance)
        write_table(output, annotation.columns, annotation.rows(), count)
    for note in annotation.notes:
        say(note, "yellow")
    if mix := annotation.mix:
        say(f"Predicted: {shares({name: n / mix.total() for name, n in mix.items()})}.")
        flagged, rest = annotation.review, annotation.found.confidence[~annotation.review]
        expected = f" About {rest.mean():.0%} of the others should be right." if len(rest) else ""
        say(f"{flagged.sum():,} row(s) need review ({flagged.mean():.0%}).{expected}")
    say(f"Wrote {count:,} rows to {output}.")


def opened(
    prompt: Path, model: str | None, endpoint: str | None, dtype: str | None, backend: str | None
) -> Predictor:
    from promptsweep.cli.terminal import say
    from promptsweep.launch.exports import open_export

    predictor = open_export(prompt, model=model, endpoint=endpoint, dtype=dtype, backend=backend)
    for note in predictor.export.notes:
        say(note, "yellow")
    return predictor


@contextlib.contextmanager
def resumable(
    output: Path, doing: str, count: int | None
) -> Iterator[tuple[Store, Callable[[int], None]]]:
    """A store for the work done so far, and a function that moves a progress bar."""
    from promptsweep.cli.terminal import bar
    from promptsweep.storage.resume_file import ResumeFile

    with ResumeFile(output) as store, bar() as display:
        line = display.add_task(doing, total=count)
        try:
            yield store, lambda done: display.advance(line, done)
        except KeyboardInterrupt:
            display.console.print("Stopped. Finished work is saved; the same command resumes.")
            raise
