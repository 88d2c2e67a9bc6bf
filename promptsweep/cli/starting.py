"""Commands that come before a sweep."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from promptsweep.cli import deploying, options, sweeping
from promptsweep.search.errors import InputError


def demo(
    folder: Annotated[Path, Argument(help="Where to put its files.")] = Path("promptsweep-demo"),
) -> None:
    """Copy the bundled example into a folder, sweep it with GPT-2, and classify its backlog."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in ("reviews.yaml", "reviews.csv", "reviews_backlog.csv", "reviews_eval.csv"):
            if not (folder / name).exists():
                (folder / name).write_bytes((files("promptsweep.examples") / name).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    print(f"Running {folder / 'reviews.yaml'}. Its reviews are model-written and model-labelled.")
    storage, prompt = str(folder.resolve() / "promptsweep.db"), folder / "prompt.json"
    sweeping.run(folder / "reviews.yaml", storage=storage, output=prompt)
    print("\nClassifying the backlog.")
    deploying.predict(prompt, folder / "reviews_backlog.csv", folder / "reviews_sorted.csv")
    print(f"Run further commands in {folder}.")


def check(
    spec: options.SpecFile,
    full: Annotated[bool, Option("--full", help="Show the whole prompt, and every label.")] = False,
) -> None:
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
            show_previews(
                name, plan, preview_study(model, plan, len(rows.examples) if rows else 0), full=full
            )
