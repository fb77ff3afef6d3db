"""Six plots that suit a fit."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from .._importance import FEWEST_DRAWS
from . import canvas, features, posterior, scores

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .._fit import Fit


def overview(fit: Fit, data: Any = None, *, managed: bool = True) -> Figure:
    if data is None and len(fit._own.w) < FEWEST_DRAWS:
        data = fit._design.frame
    names = features.leading(fit)
    numeric = sum(features.is_continuous(fit, name) for name in names)
    plots: list[Any] = [partial(features.effect, feature=name) for name in names[:2]]
    if fit.classes and numeric == len(names) == 2:
        plots.insert(0, features.decision_surface)
    if not fit.classes and numeric == len(names) == 1:
        plots = [features.regression_band]
    scored: list[Any] = [scores.predicted, scores.calibration]
    if fit.classes:
        rule = "balanced" if fit._task.is_imbalanced else "most_probable"
        matrix = partial(scores.confusion_matrix, decision=rule)
        scored = [matrix, scores.precision_recall, scores.calibration]
    plots = [*plots[:2], *(partial(plot, data=data) for plot in scored), posterior.trace]
    plots += [posterior.predictive_check, partial(scores.sparsity_path, data=data, most=15)]
    figure = canvas.figure((13.5, 8), managed=managed)
    for plot, ax in zip(plots, figure.subplots(2, 3).flat, strict=False):
        plot(fit, ax=ax)
    return figure
