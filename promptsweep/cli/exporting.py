"""The command that saves a study's classifier."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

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
    trial: Annotated[int | None, Option(help="Export this trial's prompt alone.")] = None,
    top_k: Annotated[int, Option(min=1, help="Export the top k prompts as one ensemble.")] = 1,
    verify: Annotated[bool, Option("--verify", help="Replay the probes on the model.")] = False,
    backend: options.Backend = None,
    lm_eval: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write an lm-evaluation-harness task.")
    ] = None,
) -> None:
    """Save the classifier: its model, its prompt, and what was fitted."""
    from promptsweep.analysis.harness import write_task
    from promptsweep.analysis.results import load
    from promptsweep.cli.terminal import say

    if top_k > 1 and (trial is not None or lm_eval):
        raise InputError("--top-k makes an ensemble, so it cannot go with --trial or --lm-eval.")
    check_export_path(output)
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
    say(next_step(output))
    if verify:
        _verify(results, output, results.top_trials(top_k) if trial is None else [trial], backend)


def next_step(output: Path) -> str:
    return f"Wrote {output}. Next: promptsweep predict {output} INPUT -o OUTPUT"


def check_export_path(output: Path) -> None:
    """Refuse now what saving would refuse after the work."""
    from promptsweep.search.data.atomic import atomic
    from promptsweep.search.export import check_replaceable

    if output.suffix.lower() != ".json":
        raise InputError(f"The export is JSON, so name it with .json, not {output.name}.")
    with atomic(output, keep=False):
        check_replaceable(output)


def _verify(results: Results, path: Path, trials: list[int], backend: str | None) -> None:
    import numpy as np

    from promptsweep.launch.exports import open_export
    from promptsweep.search.predictions import ensemble, predicted

    stored = ensemble([results.probabilities(trial, calibrated=True) for trial in trials])
    predictor = open_export(path, backend=backend)
    replayed, _ = predictor.export.prompt_probabilities(
        predictor.observer, results.probes[: len(stored)]
    )
    agreed = int((predicted(stored) == predicted(replayed)).sum())
    drift = np.abs(np.nan_to_num(stored) - np.nan_to_num(replayed)).max(1)
    print(
        f"Replayed {len(stored)} probes: {agreed} predictions agree; probabilities differ by "
        f"{drift.mean():.1e} on average and {drift.max():.1e} at most."
    )
    if drift.mean() > LARGEST_DRIFT:
        raise ModelError(
            "The model no longer gives the study's scores. Sweep again in a new database."
        )
