"""A bias for each class, and the class mix that it aims at."""

from promptsweep.search.calibration.biases import Evidence
from promptsweep.search.prompts.prompt import Calibration

__all__ = ["Calibration", "Evidence"]
