from .analysis.results import Results, load
from .analysis.suites import load_all
from .api import evaluate, sweep, sweep_suite
from .deployment import predict
from .search.errors import PromptsweepError
from .search.export import Export
from .search.prompts.prompt import Prompt
from .search.spec.keys import Spec

__all__ = [
    "Export",
    "Prompt",
    "PromptsweepError",
    "Results",
    "Spec",
    "evaluate",
    "load",
    "load_all",
    "predict",
    "sweep",
    "sweep_suite",
]
