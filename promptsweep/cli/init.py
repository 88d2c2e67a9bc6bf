"""The command that writes a first spec."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from promptsweep.cli import options
from promptsweep.search.errors import InputError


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
) -> None:
    """Write a commented spec for a file of labelled examples."""
    from promptsweep.cli.terminal import say
    from promptsweep.launch.submit import plan_studies
    from promptsweep.search.data.atomic import atomic
    from promptsweep.search.data.sources import DataFile
    from promptsweep.search.spec.draft import inspect_examples, spec_text
    from promptsweep.search.spec.yaml_file import read_specs

    output = output or Path(f"{examples.stem}.yaml")
    if output.exists():
        raise InputError(f"{output} exists. Remove it, or name another file with -o.")
    if endpoint and not model:
        raise InputError("Give --model too: the model's name at that endpoint.")
    draft = inspect_examples(
        DataFile(path=examples, encoding=encoding, sheet=sheet), text or [], label
    )
    given = {"examples": examples, "unlabelled": unlabelled, "eval": evaluation}
    paths = {key: os.path.relpath(path, output.parent) for key, path in given.items() if path}
    sources: dict[str, object] = dict(paths)
    if reading := {k: v for k, v in {"sheet": sheet, "encoding": encoding}.items() if v}:
        sources["examples"] = {"path": paths["examples"]} | reading
    if model and not endpoint and Path(model).is_dir():
        model = str(Path(model).resolve())
    with atomic(output) as temporary:
        spec = spec_text(draft, model or "HuggingFaceTB/SmolLM2-360M", endpoint, sources)
        temporary.write_text(spec, encoding="utf-8")
        try:
            plan_studies(read_specs(temporary))
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{temporary}: ")) from None
    say(
        f"Text: {', '.join(draft.fields)}. Labels: {draft.label}. (--text and --label change them.)"
    )
    say(
        "Classes: " + ", ".join(f"{name} ({count})" for name, count in sorted(draft.counts.items()))
    )
    say(f"Wrote {output}. Next: promptsweep check {output}")
