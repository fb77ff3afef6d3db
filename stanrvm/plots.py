"""Plots of a fit. Each takes matplotlib Axes as `ax`, or makes them, and returns them.

`Fit.plot()` draws six that suit the fit.
"""

from ._plotting.features import decision_surface, effect, regression_band
from ._plotting.posterior import predictive_check, prior_posterior, ranks, trace
from ._plotting.scores import (
    calibration,
    confusion_matrix,
    cost_curve,
    precision_recall,
    predicted,
    roc,
    sparsity_path,
)

__all__ = [
    "calibration",
    "confusion_matrix",
    "cost_curve",
    "decision_surface",
    "effect",
    "precision_recall",
    "predicted",
    "predictive_check",
    "prior_posterior",
    "ranks",
    "regression_band",
    "roc",
    "sparsity_path",
    "trace",
]
