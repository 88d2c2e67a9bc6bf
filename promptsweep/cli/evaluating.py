"""The command that measures an export, or a study with all its candidates, on labelled rows."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from promptsweep.cli import deploying, options
from promptsweep.search.errors import InputError


def evaluate(
    data: Annotated[Path, Option(metavar="FILE", help="Labelled rows.")],
    prompt: Annotated[
        Path | None, Argument(metavar="[PROMPT]", help="An export. Without one, the study.")
    ] = None,
    review_share: options.ReviewShare = None,
    target_accuracy: options.TargetAccuracy = None,
    lm_share: options.LmShare = 1.0,
    model: options.MovedModel = None,
    endpoint: options.MovedEndpoint = None,
    dtype: options.Dtype = None,
    backend: options.Backend = None,
    storage: options.Storage = None,
    study: options.Study = None,
    workers: options.Workers = None,
    top_k: options.TopK = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    header: options.Header = None,
) -> None:
    """Measure an export; or a study's classifier and candidates, beside the baselines."""
    from promptsweep import api
    from promptsweep.cli import progress, summary
    from promptsweep.cli.quality import show_quality
    from promptsweep.cli.terminal import bar
    from promptsweep.launch.annotation import Options
    from promptsweep.launch.run import run_studies
    from promptsweep.measuring import measure
    from promptsweep.search.data.sources import as_source

    source = {"path": data, "encoding": encoding, "sheet": sheet, "header": header}
    wanted = Options(lm_share, review_share, target_accuracy)
    if prompt is None:
        if wanted != Options() or model or endpoint or dtype:
            raise InputError("These options are for an export: evaluate PROMPT --data FILE.")
        db, names = api.submit_evaluation(source, storage, study)
        with progress.watching(db, names):
            run_studies(db, names, workers)
        summary.show_studies(db, names[:1], top_k)
        return
    predictor = deploying.opened(prompt, model, endpoint, dtype, backend)
    with bar() as display:
        line = display.add_task("evaluating", total=None)
        found = measure(predictor, as_source(source), wanted, lambda n: display.advance(line, n))
    show_quality(found)
