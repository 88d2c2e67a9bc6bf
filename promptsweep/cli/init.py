"""The command that writes a first spec."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

from promptsweep.cli import options
from promptsweep.search.errors import InputError

if TYPE_CHECKING:
    from promptsweep.search.spec.draft import Draft


def init(
    examples: Annotated[Path, Argument(metavar="EXAMPLES", help="A file of labelled examples.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="Default: the file's stem, with .yaml, here.")
    ] = None,
    model: Annotated[str | None, Option(help="Default: HuggingFaceTB/SmolLM2-360M.")] = None,
    endpoint: Annotated[str | None, Option(metavar="URL", help="The model's server.")] = None,
    unlabelled: Annotated[Path | None, Option(help="A file of real inputs.")] = None,
    evaluation: Annotated[Path | None, Option("--eval", help="A file to measure on.")] = None,
    text: Annotated[list[str] | None, Option(help="A text column; may be repeated.")] = None,
    label: Annotated[str | None, Option(help="The label column.")] = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    header: options.Header = None,
) -> None:
    """Write a commented spec for a file of labelled examples."""
    from promptsweep.cli.terminal import say
    from promptsweep.search.data.atomic import atomic
    from promptsweep.search.data.sources import DataFile, as_source
    from promptsweep.search.spec.draft import inspect_examples, spec_text
    from promptsweep.search.spec.keys import USUAL_MODEL
    from promptsweep.search.spec.yaml_file import read_specs

    output = output or Path(Path(examples.name.removesuffix(".gz")).stem + ".yaml")
    if output.exists():
        raise InputError(f"{output} exists. Remove it, or name another file with -o.")
    if endpoint and not model:
        raise InputError("Give --model too: the model's name at that endpoint.")
    if model and not endpoint and Path(model).is_dir():
        model = str(Path(model).resolve())
    file = as_source({"path": examples, "encoding": encoding, "sheet": sheet, "header": header})
    draft = inspect_examples(cast(DataFile, file), text or [], label)
    notes = _check_other_files(draft, unlabelled, evaluation)

    folder = output.parent.resolve()
    given = {"examples": draft.file.path, "unlabelled": unlabelled, "eval": evaluation}
    keys: dict[str, object] = {
        k: os.path.relpath(path, folder) for k, path in given.items() if path
    }
    if reading := draft.file.model_dump(include={"sheet", "header"}, exclude_none=True):
        keys["examples"] = {"path": keys["examples"]} | reading
    if encoding:
        keys["encoding"] = encoding
    with atomic(output) as temporary:
        spec = spec_text(draft, model or USUAL_MODEL, endpoint, keys)
        temporary.write_text(spec, encoding="utf-8")
        try:
            read_specs(temporary)
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{temporary}: ")) from None

    say(
        f"Text: {', '.join(draft.fields)}. Labels: {draft.label}. (--text and --label change them.)"
    )
    say(_classes_line(draft))
    if isinstance(draft.file.header, tuple) and not header:
        say(f"{examples} has no header, so the spec names its columns.", "yellow")
    for note in [*draft.rows.notes, *notes]:
        say(note, "yellow")
    if draft.rows.unlabelled and not unlabelled:
        say("The sweep will use the rows with no label as its unlabelled inputs.")
    say(f"Wrote {output}. Next: promptsweep check {output}")


def _check_other_files(draft: Draft, unlabelled: Path | None, evaluation: Path | None) -> list[str]:
    """Read them as the sweep will, and give the notes. No model is needed for that."""
    from promptsweep.search.data.readers import read_inputs, read_labelled
    from promptsweep.search.data.sources import as_source
    from promptsweep.search.data.table import listing

    notes, encoding, classes = [], draft.file.encoding, sorted(draft.counts)
    try:
        if unlabelled:
            notes += read_inputs(as_source(unlabelled), draft.fields, encoding)[1]
        if evaluation:
            rows = read_labelled(
                as_source(evaluation), draft.fields, draft.label, encoding, classes
            )
            notes += rows.notes
    except InputError as error:
        if "--header" in str(error) or "--sheet" in str(error):
            advice = "Here those options reach only EXAMPLES: add this file to the spec afterwards."
            raise InputError(f"{error} {advice}") from None
        raise
    if evaluation and not rows.examples:
        raise InputError(f"{evaluation} has no labelled row. Give it as --unlabelled.")
    if evaluation and (unknown := sorted({row.label for row in rows.examples} - set(classes))):
        raise InputError(
            f"{evaluation} has the label(s) {listing(unknown, 5)}, which no example has. Rename "
            f"them, or add examples. The classes are {listing(classes)}."
        )
    return notes


def _classes_line(draft: Draft) -> str:
    from promptsweep.search.spec.draft import LISTED_CLASSES

    counts = draft.counts
    names = sorted(counts)[:LISTED_CLASSES]
    line = "Classes: " + ", ".join(f"{name[:60]} ({counts[name]})" for name in names)
    if len(counts) > len(names):
        sizes = " to ".join(f"{n:,}" for n in sorted({min(counts.values()), max(counts.values())}))
        line += f" and {len(counts) - len(names):,} more: {len(counts):,} in all"
        line += f", with {sizes} example(s) each"
    return line
