"""Commands that come before a sweep."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from promptsweep.cli import options, sweeping
from promptsweep.search.errors import InputError


def demo(
    folder: Annotated[Path, Argument(help="Where to put its files.")] = Path("promptsweep-demo"),
) -> None:
    """Copy the bundled example into a folder, and run it with GPT-2."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in ("reviews.yaml", "reviews.csv", "reviews_eval.csv"):
            if not (folder / name).exists():
                (folder / name).write_bytes((files("promptsweep.examples") / name).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    print(f"Running {folder / 'reviews.yaml'}. Its reviews are model-written and model-labelled.")
    sweeping.run(folder / "reviews.yaml", storage=str(folder.resolve() / "promptsweep.db"))
    print(f"Run further commands in {folder}.")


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


def check(spec: options.SpecFile) -> None:
    """Preview the prompt, its label tokens, its fit and the sweep's cost. Nothing is stored."""
    from promptsweep.cli.preview import show_previews
    from promptsweep.launch.check import preview_study
    from promptsweep.launch.models import ModelCache
    from promptsweep.launch.submit import plan_studies
    from promptsweep.search.spec.yaml_file import read_specs

    models, seen = ModelCache(), set()
    for name, plan, rows in plan_studies(read_specs(spec)):
        if plan.role == "search" and (kind := (plan.settings.model, plan.task)) not in seen:
            seen.add(kind)  # of a suite, one study for each model and task
            model = models(plan.settings.model_settings)
            show_previews(name, plan, preview_study(model, plan, len(rows or ())))
