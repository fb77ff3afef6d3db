"""Six plots that suit a fit."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..._evaluation.loo import has_enough_draws
from ..._evaluation.scoring import is_imbalanced
from ..._explain import effects
from ..._training.model import FittedModel
from . import canvas, features, posterior, scores

if TYPE_CHECKING:
    from .canvas import Figure


def overview(model: FittedModel, frame: pd.DataFrame | None, *, managed: bool = True) -> Figure:
    if frame is None and not has_enough_draws(model):
        frame = model.design.frame
    names, has_classes = effects.leading(model), model.design.family.has_classes
    numeric = sum(effects.is_continuous(model, name) for name in names)
    plots: list[Any] = [partial(features.effect, feature=name) for name in names[:2]]
    if has_classes and numeric == len(names) == 2:
        plots.insert(0, features.decision_surface)
    if not has_classes and numeric == len(names) == 1 and not model.design.encoder.offsets:
        plots = [features.regression_band]
    scored: list[Any] = [scores.predicted, scores.calibration]
    if has_classes:
        rule = "balanced" if is_imbalanced(model.design.response) else "most_probable"
        matrix = partial(scores.confusion_matrix, decision=rule)
        scored = [matrix, scores.precision_recall, scores.calibration]
    plots = [*plots[:2], *(partial(plot, frame=frame) for plot in scored), posterior.trace]
    plots += [posterior.predictive_check]
    plots += [partial(scores.sparsity_path, frame=frame, most=15)] * model.has_kernel
    figure = canvas.figure((13.5, 8), managed=managed)
    for position, plot in enumerate(plots[:6], 1):
        plot(model, ax=figure.add_subplot(2, 3, position))
    return figure
