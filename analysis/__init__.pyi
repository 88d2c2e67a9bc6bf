from .plots.selection import (
    plot_by_template,
    plot_entropy_accuracy,
    plot_ranking_intervals,
    plot_top_k_curve,
)
from .plots.spreads import (
    plot_axis_effects,
    plot_calibration_effect,
    plot_flips,
    plot_label_balance,
    plot_rank_correlation,
    plot_spread,
)
from .reports.page import report
from .stats.answers import flips, label_balance
from .stats.bootstrap import ranking_intervals
from .stats.correlations import rank_correlation
from .stats.selection import by_template, entropy_accuracy, top_k_curve
from .stats.spreads import axis_effects, calibration_effect, spread
from .tables.table import Table, table

__all__ = [
    "Table",
    "axis_effects",
    "by_template",
    "calibration_effect",
    "entropy_accuracy",
    "flips",
    "label_balance",
    "plot_axis_effects",
    "plot_by_template",
    "plot_calibration_effect",
    "plot_entropy_accuracy",
    "plot_flips",
    "plot_label_balance",
    "plot_rank_correlation",
    "plot_ranking_intervals",
    "plot_spread",
    "plot_top_k_curve",
    "rank_correlation",
    "ranking_intervals",
    "report",
    "spread",
    "table",
    "top_k_curve",
]
