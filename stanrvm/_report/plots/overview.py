"""The plots that suit a fit, as one figure."""

from __future__ import annotations

import io
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..._evaluation.scoring import is_imbalanced
from ..._explain.effects import leading_effects
from ..._explain.horizon import for_effects
from ..._explain.sample import Sample, leading_columns
from ..._fitting.model import FittedModel
from ..._validation.loo import has_enough_draws
from . import canvas, explanations, features, posterior, scores

if TYPE_CHECKING:
    from .canvas import Figure


def overview(model: FittedModel, frame: pd.DataFrame | None) -> Figure:
    return _drawn(model, _six(model, _scored_on(model, frame)), managed=True)


def report_picture(model: FittedModel, *, has_effects: bool, shows_rows: bool) -> bytes:
    """A PNG of those six, then of the effects, any row's reasons and any decision curve."""
    frame, picture = _scored_on(model, None), io.BytesIO()
    plots = _six(model, frame, shows_rows=shows_rows)
    if has_effects:
        plots += [
            _of(for_effects(model), explanations.forest),
            *([explanations.waterfall] if shows_rows else []),
        ]
    if len(model.design.response.classes) == 2:
        plots.append(partial(scores.decision_curve, frame=frame))
    _drawn(model, plots, managed=False).savefig(picture, format="png", dpi=100)
    return picture.getvalue()


def _of(model: FittedModel, plot: Any) -> Any:
    """A plot that draws this model, whichever it is given."""
    return lambda _, ax: plot(model, ax=ax)


def _scored_on(model: FittedModel, frame: pd.DataFrame | None) -> pd.DataFrame | None:
    return model.design.frame if frame is None and not has_enough_draws(model) else frame


def _drawn(model: FittedModel, plots: list[Any], *, managed: bool) -> Figure:
    """The third row is laid out apart, since its labels are long."""
    rows = [half for half in (plots[:6], plots[6:]) if half]
    heights = [-(-len(row) // 3) for row in rows]
    figure = canvas.figure((13.5, 4 * sum(heights)), managed=managed)
    parts: Any = figure.subfigures(2, height_ratios=heights) if rows[1:] else [figure]
    for part, row, height in zip(parts, rows, heights, strict=True):
        for position, plot in enumerate(row, 1):
            plot(model, ax=part.add_subplot(height, 3 if height > 1 else len(row), position))
    return figure


def _six(
    model: FittedModel, frame: pd.DataFrame | None, *, shows_rows: bool = True
) -> list[Any]:
    names, has_classes = leading_columns(model), model.design.family.has_classes
    shown = for_effects(model)
    if len(names) > 2 and len(effects := leading_effects(shown, None, 0.9)):
        names = list(dict.fromkeys([*map(str, effects.term), *names]))
    numeric = sum(map(Sample.of_training(model).is_number, names))
    plots: list[Any] = [
        _of(shown, partial(features.effect, feature=name, has_rug=shows_rows))
        for name in names[:2]
    ]
    if shows_rows and has_classes and numeric == len(names) == 2:
        plots.insert(0, features.decision_surface)
    if (
        shows_rows
        and not has_classes
        and numeric == len(names) == 1
        and not model.design.encoder.offsets
    ):
        plots = [features.regression_band]
    scored: list[Any] = [scores.predicted, scores.residuals, scores.pit]
    if not shows_rows:
        scored = [scores.calibration, scores.pit]
    if model.design.family.has_censoring:
        scored = [scores.calibration, *([scores.residuals] if shows_rows else []), scores.pit]
    if has_classes:
        rule = "balanced" if is_imbalanced(model.design.response) else "most_probable"
        matrix = partial(scores.confusion_matrix, decision=rule)
        scored = [matrix, scores.precision_recall, scores.calibration]
    plots = [*plots[:2], *(partial(plot, frame=frame) for plot in scored)]
    if model.lifetimes:
        return [
            *plots,
            *(partial(p, frame=frame) for p in (scores.roc, scores.decision_curve)),
        ][:6]
    # Independent draws from a normal approximation have no path to show.
    if model.posterior.trace or model.posterior.diagnostics.settled is None:
        plots.append(posterior.trace)
    plots += [posterior.predictive_check]
    plots += [partial(scores.sparsity_path, frame=frame, most=15)] * model.has_kernel
    return plots[:6]
