"""What a search came to. It is worked out once and stored, so no later release can change it."""

from collections.abc import Sequence

from pydantic import Field

from promptsweep.search.prompts.prompt import Calibration
from promptsweep.search.selection.ties import Interval
from promptsweep.search.values import Value


class Outcome(Value):
    ranking: tuple[int, ...]  # trial numbers, best first
    class_mix: tuple[float, ...]
    calibrations: dict[int, Calibration] = Field(default_factory=dict)  # by trial number
    intervals: tuple[Interval, ...] = ()
    baseline_right: Sequence[bool] = ()  # whether `baseline` is right on each labelled row
