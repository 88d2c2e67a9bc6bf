"""A study's candidates, grouped into variants: prompts that differ only in example order."""

import pandas as pd

from promptsweep.analysis.results import Results
from promptsweep.search.errors import InputError

AXES = ["format", "instruction", "template", "label_words", "example_set"]  # all but the ordering


def candidates(results: Results) -> pd.DataFrame:
    """`Results.to_dataframe` with `example_set` and `variant`. Row i is the snapshot's record i."""
    shown = [" ".join(map(str, sorted(r.candidate.order))) for r in results.snapshot.records]
    frame = results.to_dataframe().assign(example_set=shown)
    return frame.assign(variant=frame.groupby(AXES, sort=False).ngroup())


def reordered(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows of the variants that have several."""
    return frame[frame.duplicated("variant", keep=False)]


def one_ordering() -> InputError:
    return InputError(
        "This compares orderings of one prompt, and no prompt was scored in more than one. "
        "Raise `orderings` in the spec."
    )
