"""Commands that take a finished study into use."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from promptsweep.cli import options
from promptsweep.search.errors import InputError, ModelError

if TYPE_CHECKING:
    from promptsweep.analysis.results import Results

# 16-bit arithmetic moves a probability by a few hundredths when an input's batch changes.
LARGEST_DRIFT = 0.03


def export(
    output: Annotated[Path, Option("--output", "-o")] = Path("prompt.json"),
    storage: options.Storage = None,
    study: options.Study = None,
    trial: Annotated[int | None, Option(help="Export this trial, not the winner.")] = None,
    top_k: Annotated[int, Option(min=1, help="Export the top k as one ensemble.")] = 1,
    verify: Annotated[bool, Option("--verify", help="Replay the probes on the model.")] = False,
    lm_eval: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write an lm-evaluation-harness task.")
    ] = None,
) -> None:
    """Save the winning prompt, with its model, label words and calibration."""
    from promptsweep.analysis.harness import write_task
    from promptsweep.analysis.results import load
    from promptsweep.cli.terminal import say

    if top_k > 1 and (trial is not None or lm_eval):
        raise InputError("--top-k makes an ensemble, so it cannot go with --trial or --lm-eval.")
    check_export_name(output)
    results = load(storage, study)
    exported = results.export(top_k, trial)
    if lm_eval:
        task = write_task(lm_eval, results.name, exported.prompts[0], results.evaluation_rows)
        chat = " --apply_chat_template --fewshot_as_multiturn" * (
            exported.prompts[0].format == "chat"
        )
        say(f"Wrote a task: lm_eval --include_path {lm_eval} --tasks {task}{chat}")
    exported.save(output)
    for note in exported.notes:
        say(note, "yellow")
    say(f"Wrote {output}. Next: promptsweep predict {output} INPUT -o OUTPUT")
    if verify:
        _verify(results, output, results.top_trials(top_k) if trial is None else [trial])


def check_export_name(output: Path) -> None:
    if output.suffix.lower() != ".json":
        raise InputError(f"The export is JSON, so name it with .json, not {output.name}.")


def _verify(results: "Results", path: Path, trials: list[int]) -> None:
    import numpy as np

    from promptsweep.launch.predict import Predictor
    from promptsweep.search.export import Export
    from promptsweep.search.predictions import predicted

    stored = np.mean([results.probabilities(trial, calibrated=True) for trial in trials], axis=0)
    replayed = Predictor(Export.load(path)).probabilities(results.probes[: len(stored)])
    agreed = int((predicted(stored) == predicted(replayed)).sum())
    drift = np.abs(np.nan_to_num(stored) - np.nan_to_num(replayed)).max(1)
    print(
        f"Replayed {len(stored)} probes: {agreed} predictions agree; probabilities differ by "
        f"{drift.mean():.1e} on average and {drift.max():.1e} at most."
    )
    if drift.mean() > LARGEST_DRIFT:
        raise ModelError(
            "The model no longer gives the study's scores. Sweep again under a new name."
        )


def predict(
    prompt: Annotated[Path, Argument(metavar="PROMPT", help="A file from `export`.")],
    data: Annotated[Path, Argument(metavar="INPUT", help="The rows to classify.")],
    output: Annotated[Path, Option("--output", "-o", help="Any format that INPUT may have.")],
    model: Annotated[str | None, Option(help="Where the model is now, if it has moved.")] = None,
    endpoint: Annotated[str | None, Option(metavar="URL", help="The model's server.")] = None,
    dtype: Annotated[str | None, Option(help="Default: the study's.")] = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Write INPUT's rows with a prediction and one probability for each class."""
    from promptsweep.cli.terminal import bar, say
    from promptsweep.launch.predict import Predictor
    from promptsweep.search.data.readers import open_table
    from promptsweep.search.data.sources import DataFile
    from promptsweep.search.data.writers import write_table
    from promptsweep.search.export import Export

    if output.resolve() in (data.resolve(), prompt.resolve()):
        raise InputError(f"The output would replace {output}. Name another file with -o.")
    predictor = Predictor(Export.load(prompt).moved(model, endpoint, dtype))
    table = open_table(DataFile(path=data, encoding=encoding, sheet=sheet), expect=predictor.fields)
    columns, count = predictor.columns(table), table.count()
    with bar() as display:
        line = display.add_task("predicting", total=count)
        rows = predictor.annotate(table, lambda done: display.advance(line, done))
        write_table(output, columns, rows, count)
    if predictor.shortened:
        say(f"{predictor.shortened} input(s) were shortened to fit the model's window.", "yellow")
    if predictor.unanswered:
        say(
            f"{predictor.unanswered} row(s) were empty or got no label word as an answer.", "yellow"
        )
    say(f"Wrote {count:,} rows to {output}.")
