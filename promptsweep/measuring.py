"""Measures an export on labelled rows."""

from collections.abc import Callable
from typing import Any

from promptsweep.analysis.quality import Quality
from promptsweep.launch.annotation import Options
from promptsweep.launch.predict import Predictor, joined
from promptsweep.search.data.readers import read_labelled
from promptsweep.search.errors import InputError
from promptsweep.search.predictions import predicted
from promptsweep.search.spec.labelled_rows import MAX_LABELLED, text_key, unseen


def measure(
    predictor: Predictor,
    source: Any,
    options: Options,
    advance: Callable[[int], object] = lambda count: None,
) -> Quality:
    export, where = predictor.export, str(getattr(source, "path", "the data"))
    found = read_labelled(source, export.fields, export.label_column, None, export.classes)
    if not any(example.label in export.classes for example in found.examples):
        raise InputError(
            f"No row of {where} has one of the classifier's classes in its column "
            f"{export.label_column!r}. They are {export.classes[:20]}."
        )
    if len(found.examples) > MAX_LABELLED:
        raise InputError(f"{where} has over {MAX_LABELLED:,} labelled rows. Give a sample.")
    learnt = {text_key(example.fields) for prompt in export.prompts for example in prompt.examples}
    new = {text_key(example.fields) for example in export.unseen(found.examples)}
    learnt |= {text_key(example.fields) for example in found.examples} - new
    rows, left_out = unseen(found.examples, learnt, where)
    parts = predictor.classify((row.fields for row in rows), options.lm_share, None, advance)
    classified = joined(parts, len(export.classes))
    return Quality(
        export.classes,
        rows,
        predicted(classified.probabilities),
        classified.confidence,
        options.review(classified.confidence),
        [*found.notes, *left_out],
    )
