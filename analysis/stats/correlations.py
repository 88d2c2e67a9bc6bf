"""Whether an ordering that suits one model suits another."""

import pandas as pd

from promptsweep.analysis.results import Results
from promptsweep.analysis.stats.variants import AXES, candidates
from promptsweep.analysis.suites import Studies, gather
from promptsweep.search.errors import InputError
from promptsweep.search.values import digest

LEAST_SHARED = 3  # any two points correlate perfectly


def rank_correlation(studies: Studies, of: str = "ordering") -> pd.DataFrame:
    """Spearman's correlation of accuracy between models, as a [model, model] matrix.

    It is taken over the orderings, or over the label patterns (as in "bad good good bad"), of
    prompts that are otherwise the same, and then averaged over those prompts, seeds and tasks.
    """
    if of not in ("ordering", "label_pattern"):
        raise InputError(f"Cannot correlate {of!r}. Use ordering or label_pattern.")

    def analyse(results: Results) -> pd.DataFrame:
        plan = results.snapshot.plan
        examples = [(example.fields, example.label) for example in plan.examples]
        context = digest([examples, plan.settings.separator, results.snapshot.evaluation])
        frame = candidates(results).dropna(subset="accuracy")
        return frame[[*AXES, of, "accuracy"]].assign(context=context)

    found = gather(studies, analyse)
    models = list(found.model.unique())
    if len(models) < 2:
        raise InputError("This compares models, and these studies have one. Give `model` a list.")
    accuracy = found.groupby(["context", *AXES, of, "model"]).accuracy.mean().unstack()
    prompts = accuracy.reindex(columns=models).groupby(["context", *AXES])
    each = prompts.corr(method="spearman", min_periods=LEAST_SHARED)
    matrix = each.groupby(level=-1).mean().reindex(index=models, columns=models)
    if (matrix.count() <= 1).all():
        raise InputError(
            f"No two models share {LEAST_SHARED} {of.replace('_', ' ')}s that differ in accuracy. "
            "Run them with the same examples, template, evaluation rows and seed."
        )
    return matrix
