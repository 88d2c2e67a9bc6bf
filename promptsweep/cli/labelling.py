"""Commands that make an export better with more labels."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from promptsweep.cli import deploying, exporting, options


def suggest(
    prompt: options.ExportFile,
    data: Annotated[Path, Argument(metavar="INPUT", help="Rows without labels.")],
    output: Annotated[Path, Option("--output", "-o", help="The sheet to fill in.")],
    count: Annotated[int, Option("--count", "-n", min=1, help="How many rows.")] = 20,
    model: options.MovedModel = None,
    endpoint: options.MovedEndpoint = None,
    dtype: options.Dtype = None,
    backend: options.Backend = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    header: options.Header = None,
) -> None:
    """Write the rows most worth labelling, with an empty label column."""
    from promptsweep.cli.terminal import say
    from promptsweep.launch.labelling import check_no_label_lost, suggestion_sheet
    from promptsweep.launch.outputs import check_not_read
    from promptsweep.search.data.readers import open_table
    from promptsweep.search.data.sources import as_source
    from promptsweep.search.data.writers import check_output, write_table

    predictor = deploying.opened(prompt, model, endpoint, dtype, backend)
    export = predictor.export
    check_not_read(output, [data, prompt, export.model.name, export.encoder])
    source = as_source({"path": data, "encoding": encoding, "sheet": sheet, "header": header})
    table = open_table(source, expect=export.fields)
    check_output(output, table.columns, ())
    check_no_label_lost(output, export, corrections_only=False)
    with deploying.resumable(output, "choosing", None) as (store, _):
        found = suggestion_sheet(predictor, table, count, store)
        write_table(output, *found)
    for note in table.notes:
        say(note, "yellow")
    say(
        f"Wrote {len(found.rows):,} rows to {output}. Fill in {export.label_column!r}, and leave "
        f"it empty for a row of no class. Next: promptsweep refit {prompt} {output} -o PROMPT2"
    )


def refit(
    prompt: options.ExportFile,
    data: Annotated[
        Path, Argument(metavar="LABELLED", help="Labelled rows, or corrected predictions.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The new export. PROMPT is kept.")],
    model: options.MovedModel = None,
    endpoint: options.MovedEndpoint = None,
    dtype: options.Dtype = None,
    backend: options.Backend = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    header: options.Header = None,
) -> None:
    """Fit the classifier again with these labels too. It needs no sweep and no study."""
    from promptsweep.cli.terminal import say
    from promptsweep.launch.labelling import refitted
    from promptsweep.launch.outputs import check_not_read
    from promptsweep.search.data.sources import as_source

    predictor = deploying.opened(prompt, model, endpoint, dtype, backend)
    check_not_read(output, [data, prompt, predictor.export.model.name, predictor.export.encoder])
    exporting.check_export_path(output)
    source = as_source({"path": data, "encoding": encoding, "sheet": sheet, "header": header})
    with deploying.resumable(output, "fitting", None) as (store, _):
        export, labels = refitted(predictor, source, store)
        export.save(output)
    for note in labels.notes:
        say(note, "yellow")
    corrected = f", of which {labels.corrected:,} are corrected predictions" * bool(
        labels.corrected
    )
    say(f"Fitted with {len(labels.examples):,} more label(s){corrected}.")
    if (before := predictor.export.estimate) and (after := export.estimate):
        say(f"Expected accuracy: {after}. Before: about {before.value:.0%}.")
    say(exporting.next_step(output))
