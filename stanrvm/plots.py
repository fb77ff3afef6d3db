"""Plots of a fit. Each takes matplotlib Axes as `ax`, or makes them, and returns them.

`Fit.plot()` draws six that suit the fit. With no data, a plot of scores is cross-validated.
Curves of several fits that are drawn on the same axes get their own colours and names.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from ._api.fit import Fit, frame_for, model_of, table_if_any
from ._report.plots import explanations, features, posterior, scores
from ._report.plots.overlay import overlaid
from ._support import limits
from ._support.arguments import between, whole

if TYPE_CHECKING:
    from ._report.plots.canvas import Axes

__all__ = [
    "calibration",
    "confusion_matrix",
    "cost_curve",
    "decision_curve",
    "decision_surface",
    "effect",
    "forest",
    "pit",
    "precision_recall",
    "predicted",
    "predictive_check",
    "prior_posterior",
    "ranks",
    "regression_band",
    "residuals",
    "roc",
    "sparsity_path",
    "trace",
    "waterfall",
]


def _scored(
    plot: Callable[..., Axes], fit: Fit, data: Any, ax: Axes | None, *more: Any
) -> Axes:
    draw = partial(plot, model_of(fit), frame_for(fit, data), *more, ax)
    return overlaid(fit.formula, ax, draw)


def decision_surface(
    fit: Fit, x: Any = None, y: Any = None, *, prob: float = 0.9, ax: Axes | None = None
) -> Axes:
    """The classes over two numeric columns, by default the leading ones.

    With two classes the shade is the event's probability. The solid line is where that is
    0.5, and the dashed ones bound where 0.5 lies inside its interval of probability
    `prob`. With more, the shade is how sure the most probable class is. Relevance vectors
    are circled.
    """
    return features.decision_surface(model_of(fit), x, y, between("prob", prob, 0, 1), ax)


def regression_band(
    fit: Fit, x: Any = None, *, prob: float = 0.9, ax: Axes | None = None
) -> Axes:
    """A regression's mean along one numeric column or date, by default the leading one.

    The inner band is for the mean and the outer for a new observation. Relevance vectors
    are circled. A date goes on for a fifth of its range past the data, as a forecast.
    """
    return features.regression_band(model_of(fit), x, between("prob", prob, 0, 1), ax)


def effect(fit: Fit, feature: Any = None, *, prob: float = 0.9, ax: Axes | None = None) -> Axes:
    """The mean prediction as one column is varied, averaged over training rows.

    It draws `Fit.effect_curve`, with at most the 15 commonest levels of a category. Given a
    list of two columns, it draws the mean prediction over both: for many classes, the
    probability of the class that varies most.
    """
    model, prob = model_of(fit), between("prob", prob, 0, 1)
    if isinstance(feature, list):
        return features.joint_effect(model, feature, ax)
    return overlaid(fit.formula, ax, partial(features.effect, model, feature, prob, ax))


def forest(
    fit: Fit,
    data: Any = None,
    *,
    terms: Any = None,
    by: Any = None,
    scale: str = "difference",
    prob: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Plot `Fit.effects`, with the same arguments; by default the largest effects, in order."""
    table = table_if_any(fit, data)
    prob = between("prob", prob, 0, 1)
    return explanations.forest(model_of(fit), table, terms, by, scale, prob, ax)


def waterfall(fit: Fit, row: Any = None, *, event: Any = None, ax: Axes | None = None) -> Axes:
    """Plot `Fit.explain` for a dict or a table of one row; by default the highest in training.

    With many classes it is for `event`, by default the row's most probable.
    """
    table = table_if_any(fit, row)
    return explanations.waterfall(model_of(fit), table, event, ax)


def trace(fit: Fit, parameter: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Each chain's draws, by default of the parameter that mixed worst.

    For the evidence engine it is a column of `Fit.trace`, by default the log evidence.
    """
    return posterior.trace(model_of(fit).itself_for("trace()"), parameter, ax)


def ranks(fit: Fit, parameter: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Each chain's ranks among all the draws. Chains that agree have level histograms."""
    return posterior.ranks(model_of(fit).itself_for("ranks()"), parameter, ax)


def prior_posterior(fit: Fit, parameter: str | None = None, *, ax: Axes | None = None) -> Axes:
    """One parameter's prior beside its posterior; by default the first in `Fit.draws`."""
    return posterior.prior_posterior(
        model_of(fit).itself_for("prior_posterior()"), parameter, ax
    )


def predictive_check(fit: Fit, *, prob: float = 0.9, ax: Axes | None = None) -> Axes:
    """The training responses beside responses simulated from the fit.

    For classes it compares each one's count; for a regression, the distribution.
    """
    return posterior.predictive_check(
        model_of(fit).itself_for("predictive_check()"), between("prob", prob, 0, 1), ax
    )


def roc(fit: Fit, data: Any = None, *, ax: Axes | None = None) -> Axes:
    """The ROC curve of the event, or of each class against the rest."""
    return _scored(scores.roc, fit, data, ax)


def precision_recall(fit: Fit, data: Any = None, *, ax: Axes | None = None) -> Axes:
    """Precision against recall. With two classes, the dotted line is the event's share."""
    return _scored(scores.precision_recall, fit, data, ax)


def calibration(
    fit: Fit, data: Any = None, *, bins: int = 8, prob: float = 0.9, ax: Axes | None = None
) -> Axes:
    """What happened against what was predicted; the diagonal is ideal.

    For classes it has a smooth curve, and bins with Jeffreys' intervals. Two classes add a
    histogram of each one's probabilities, and a rare event has square-root axes. For a
    regression, it is the coverage of predictive intervals of each probability. For lifetimes,
    it is the predicted survival of each third of the rows by risk, beside Kaplan-Meier's.
    """
    bins, prob = whole("bins", bins, 2, 1_000), between("prob", prob, 0, 1)
    return _scored(scores.calibration, fit, data, ax, bins, prob)


def decision_curve(
    fit: Fit, data: Any = None, *, event: Any = None, ax: Axes | None = None
) -> Axes:
    """The net benefit at each threshold, beside those of flagging every row and none."""
    return _scored(scores.decision_curve, fit, data, ax, event)


def confusion_matrix(
    fit: Fit, data: Any = None, decision: Any = "most_probable", *, ax: Axes | None = None
) -> Axes:
    """Counts, shaded by their share of the true class so that a rare one shows."""
    return scores.confusion_matrix(model_of(fit), frame_for(fit, data), decision, ax)


def cost_curve(
    fit: Fit, data: Any = None, *, costs: Any = None, event: Any = None, ax: Axes | None = None
) -> Axes:
    """The mean cost per row at each threshold. The arguments are `Fit.thresholds`'s."""
    return _scored(scores.cost_curve, fit, data, ax, costs, event)


def predicted(fit: Fit, data: Any = None, *, ax: Axes | None = None) -> Axes:
    """A regression's responses against their predictions."""
    return scores.predicted(model_of(fit), frame_for(fit, data), ax)


def residuals(fit: Fit, data: Any = None, *, ax: Axes | None = None) -> Axes:
    """A regression's quantile residuals against its predictions.

    If the fit is right they are standard normal at every prediction, whatever the family and
    however the noise varies, and 95% lie between the outer lines.
    """
    return scores.residuals(model_of(fit), frame_for(fit, data), ax)


def pit(fit: Fit, data: Any = None, *, bins: int = 10, ax: Axes | None = None) -> Axes:
    """Where each response falls in its own predictive distribution; level is ideal.

    A U means intervals that are too narrow, a hump too wide, and a slope a bias.
    """
    return scores.pit(model_of(fit), frame_for(fit, data), whole("bins", bins, 2, 1_000), ax)


def sparsity_path(
    fit: Fit, data: Any = None, *, most: int = 30, ax: Axes | None = None
) -> Axes:
    """The loss at each size that `sparsify` could take: on `data`, or the training rows."""
    return scores.sparsity_path(
        model_of(fit).itself_for("sparsity_path()"),
        frame_for(fit, data),
        whole("most", most, 1, limits.CENTRES),
        ax,
    )
