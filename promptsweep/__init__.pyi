from .analysis.results import Results, load
from .analysis.suites import load_all
from .api import evaluate, sweep, sweep_suite
from .deployment import evaluate_export, predict, refit, suggest
from .estimator import PromptClassifier
from .search.errors import PromptsweepError
from .search.export import Export
from .search.prompts.prompt import Prompt
from .search.spec.keys import Spec

__all__ = [
    "Export",
    "Prompt",
    "PromptClassifier",
    "PromptsweepError",
    "Results",
    "Spec",
    "evaluate",
    "evaluate_export",
    "load",
    "load_all",
    "predict",
    "refit",
    "suggest",
    "sweep",
    "sweep_suite",
]
