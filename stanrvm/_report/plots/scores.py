"""Plots of how well a fit predicts. With no frame, each is cross-validated."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..._design.response import Numbers
from ..._evaluation import curves, lifetimes, scoring
from ..._evaluation.thresholds import thresholds
from ..._explain import sparsity
from ..._fitting.model import FittedModel
from ..._support.arrays import Array
from ..._support.kaplan_meier import kaplan_meier
from ..._support.wording import quoted
from ..sections import amount, percent
from . import canvas
from .canvas import text

if TYPE_CHECKING:
    from .canvas import Axes

Frame = pd.DataFrame | None

#: More points would hide each other.
_POINTS = 3_000
#: An event with less than this share is drawn on square-root axes.
_RARE = 0.2


def _source(model: FittedModel, frame: Frame) -> str:
    return "" if frame is not None else f", {scoring.source(model)}"


def _class(label: Any) -> str:
    """A number alone would not read as a class."""
    return text(quoted(label)) if isinstance(label, str) else f"class {text(quoted(label))}"


def _event(model: FittedModel, event: Any) -> str:
    response = model.design.response
    if model.lifetimes and event in (None, True):
        return text(response.name)
    return text(quoted(response.event if event is None else event))


def roc(model: FittedModel, frame: Frame, ax: Axes | None) -> Axes:
    rankings = curves.rankings(model, frame, "roc")
    ax = canvas.axes(ax, "ROC" + _source(model, frame), "1 - specificity", "recall")
    ax.plot([0, 1], [0, 1], **canvas.GUIDE)
    for series, (label, curve) in enumerate(rankings.items()):
        if curve:
            name = f"{_class(label)} (AUC {curve.roc_auc:.3f})"
            ax.plot(curve.false_positive_rate, curve.recall, label=name, **canvas.line(series))
    return canvas.legend(ax)


def precision_recall(model: FittedModel, frame: Frame, ax: Axes | None) -> Axes:
    rankings = curves.rankings(model, frame, "precision_recall")
    ax = canvas.axes(ax, "Precision and recall" + _source(model, frame), "recall", "precision")
    for series, (label, curve) in enumerate(rankings.items()):
        if curve:
            name = f"{_class(label)} (AP {curve.average_precision:.3f})"
            ax.step(
                curve.recall, curve.precision, where="pre", label=name, **canvas.line(series)
            )
            if len(rankings) == 1:
                ax.axhline(curve.precision[-1], **canvas.GUIDE)
    ax.set_ylim(0, 1.03)
    return canvas.legend(ax)


def calibration(
    model: FittedModel, frame: Frame, bins: int = 8, prob: float = 0.9, ax: Axes | None = None
) -> Axes:
    if model.design.family.has_censoring:
        return _survival_by_risk(model, frame, ax)
    if not model.design.family.has_classes:
        shares = curves.coverage(model, frame)
        names = "probability of the interval", "share of rows inside"
        ax = canvas.axes(ax, "Coverage" + _source(model, frame), *names)
        ax.plot(shares, **canvas.line(0))
        ax.plot([0, 1], [0, 1], **canvas.GUIDE)
        return ax
    found = curves.calibrations(model, frame, bins, prob)
    title = f"Calibration{_source(model, frame)}, {percent(prob)} intervals"
    ax = canvas.axes(ax, title, "predicted probability", "observed share")
    ax.plot([0, 1], [0, 1], **canvas.GUIDE)
    for series, (label, curve) in enumerate(found.items()):
        style, table, smooth = canvas.point(series), curve.bins, curve.smooth
        at, lower, upper = table["predicted"], table["lower"], table["upper"]
        ax.vlines(at, lower, upper, style["color"], linewidth=1, alpha=0.6)
        ax.scatter(at, table["observed"], 20, label=_class(label), **style)
        ax.plot(smooth["predicted"], smooth["observed"], **canvas.line(series))
    if len(found) == 1:
        along, _, low, high = smooth.to_numpy().T
        ax.fill_between(along, low, high, color=canvas.MAIN, alpha=0.15, linewidth=0)
        top = min(1.1 * max(along.max(), table.to_numpy()[:, :2].max()), 1)
        is_rare = np.average(curve.y, weights=curve.weight) < _RARE
        if is_rare:
            canvas.root_axes(ax, top)
        _histogram(ax, curve, top * np.linspace(0, 1, 41) ** (1 + is_rare))
        ax.set(xlim=(0, top), ylim=(-top * 0.2 ** (1 + is_rare), top))
        ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= top])
    return canvas.legend(ax)


def _survival_by_risk(model: FittedModel, frame: Frame, ax: Axes | None) -> Axes:
    data, response = scoring.scored(model, frame), model.design.response
    assert isinstance(response, Numbers)
    rows, table = data.rows, lifetimes.survival_table(data.rows, data.scores, response.horizons)
    title = f"Predicted (points) and Kaplan-Meier (steps){_source(model, frame)}"
    ax = canvas.axes(ax, title, "time", "share surviving")
    for series, (name, at) in enumerate(lifetimes.risk_groups(rows, data.scores).items()):
        times = np.r_[0, np.unique(rows.y[at, 0])]
        lasting = kaplan_meier(rows.y[at, 0], rows.y[at, 1] > 0, rows.weight[at], times)
        ax.step(times, lasting, where="post", linewidth=1, **canvas.line(series))
        predicted = table.loc[name].predicted
        ax.scatter(predicted.index, predicted, 22, label=name, zorder=3, **canvas.point(series))
    ax.set(xlim=(0, min(rows.y[:, 0].max(), 1.5 * response.horizons[-1])), ylim=(0, 1.02))
    return canvas.legend(ax)


def _histogram(ax: Axes, curve: curves.Calibration, edges: Array) -> None:
    """Draw the events' probabilities upwards along the foot, and the others' downwards."""
    for outcome, sign, colour in ((1, 1, canvas.ACCENT), (0, -1, "0.55")):
        mass = np.histogram(
            np.minimum(curve.p, edges[-1]), edges, weights=curve.weight * (curve.y == outcome)
        )[0]
        ax.stairs(
            0.075 + sign * 0.065 * mass / max(mass.max(), 1e-300),
            edges,
            baseline=0.075,
            fill=True,
            color=colour,
            label="events" if outcome else "others",
            transform=ax.get_xaxis_transform(),
        )


def decision_curve(
    model: FittedModel, frame: Frame, event: Any = None, ax: Axes | None = None
) -> Axes:
    table = curves.net_benefits(model, frame, event)
    label = _event(model, event)
    title = "Decision curve" + _source(model, frame)
    ax = canvas.axes(ax, title, f"threshold on P({label})", "net benefit per row")
    ax.plot(table["fit"], label="flag by the fit", **canvas.line(0))
    ax.plot(table["all"], label="flag all", color="0.35", linestyle="--")
    ax.axhline(0, label="flag none", **canvas.GUIDE)
    top = table["all"].iloc[0] or 1
    ax.set(xlim=(0, table.index[-1]), ylim=(-0.25 * top, 1.1 * top))
    return canvas.legend(ax)


def confusion_matrix(model: FittedModel, frame: Frame, decision: Any, ax: Axes | None) -> Axes:
    response = model.classes_for("confusion_matrix")
    tables = scoring.tabulate(response, *scoring.scored_for(decision, model, frame), 0.9)
    cells, shares = tables.confusion.to_numpy(), tables.confusion_shares
    rule = tables.decision.replace("_", " ").capitalize()
    ax = canvas.axes(ax, f"{rule} rule{_source(model, frame)}", "predicted", "true")
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (true, said), count in np.ndenumerate(cells if len(cells) <= 15 else cells[:0]):
        colour = "white" if shares[true, said] > 0.55 else "black"
        size = "medium" if len(cells) < 8 else "x-small"
        ax.text(said, true, amount(count), ha="center", va="center", color=colour, size=size)
    for axis in (ax.xaxis, ax.yaxis):
        canvas.name_ticks(axis, list(response.classes))
    return ax


def cost_curve(
    model: FittedModel, frame: Frame, costs: Any, event: Any, ax: Axes | None
) -> Axes:
    response, cuts = model.classes_for("thresholds"), np.linspace(0, 1, 501)
    data, costs = scoring.scored_for(costs, model, frame)
    cost = thresholds(response, data.rows, data.scores, event, costs, cuts)["cost"]
    label = f"threshold on P({_event(model, event)})"
    meaning = "errors per row" if costs is None else "cost per row"
    ax = canvas.axes(ax, "Cost against threshold" + _source(model, frame), label, meaning)
    ax.plot(cuts, cost.to_numpy(), **canvas.line(0))
    best, least = cuts[int(cost.argmin())], cost.min()
    ax.scatter(
        best, least, label=f"least: {least:.3g} at {best:.3g}", zorder=3, **canvas.point(1)
    )
    return canvas.legend(ax)


def predicted(model: FittedModel, frame: Frame, ax: Axes | None) -> Axes:
    model.require_numbers("predicted", "calibration")
    data, name = scoring.scored(model, frame), text(model.design.response.name)
    rows, scores = data.rows, data.scores
    ax = canvas.axes(
        ax, "Predictions" + _source(model, frame), f"predicted {name}", f"observed {name}"
    )
    step = 1 + len(rows) // _POINTS
    scatter_responses(model, ax, scores.mean[::step], rows.y[::step], canvas.MAIN)
    ax.axline((scores.mean[0], scores.mean[0]), slope=1, **canvas.GUIDE)
    return canvas.legend(ax)


def residuals(model: FittedModel, frame: Frame, ax: Axes | None) -> Axes:
    model.require_numbers("residuals", "calibration")
    data, name = scoring.scored(model, frame), text(model.design.response.name)
    scores = data.scores.take(np.arange(0, len(data.rows), 1 + len(data.rows) // _POINTS))
    title = "Residuals" + _source(model, frame)
    ax = canvas.axes(ax, title, f"predicted {name}", "quantile residual")
    ax.scatter(scores.mean, scores.quantile_residuals(), 9, canvas.MAIN, alpha=0.7)
    if model.design.family.has_censoring:
        ax.set_xlabel("predicted mean lifetime")
        canvas.log_axis(ax)
    for level in (-1.96, 0, 1.96):
        ax.axhline(level, **canvas.GUIDE)
    return ax


def pit(model: FittedModel, frame: Frame, bins: int = 10, ax: Axes | None = None) -> Axes:
    model.require_numbers("pit", "calibration")
    density, title = curves.pit_histogram(model, frame, bins), "PIT" + _source(model, frame)
    ax = canvas.axes(ax, title, "predicted probability of a lower value", "density")
    ax.stairs(density, np.r_[0, density.index], fill=True, color=canvas.MAIN, alpha=0.7)
    ax.axhline(1, **canvas.GUIDE)
    return ax


def scatter_responses(
    model: FittedModel, ax: Axes, across: Array, y: Array, colour: str
) -> None:
    """A censored time is only a lower bound, and points upwards."""
    family = model.design.family
    up, is_exact = (
        family.observed(y),
        y[:, 1] > 0 if family.has_censoring else np.full(len(y), True),
    )
    ax.scatter(across[is_exact], up[is_exact], 9, colour, alpha=0.7)
    if not is_exact.all():
        style: dict[str, Any] = {
            "marker": "^",
            "facecolors": "none",
            "edgecolors": canvas.ACCENT,
        }
        ax.scatter(across[~is_exact], up[~is_exact], 16, label="censored", **style)


def sparsity_path(model: FittedModel, frame: Frame, most: int, ax: Axes | None) -> Axes:
    loss = sparsity.path_table(model, frame, most).iloc[:, 2]
    meaning = "log-loss" if loss.name == "log_loss" else "RMSE"
    ax = canvas.axes(
        ax, "Size against loss" + _source(model, frame), "relevance vectors", meaning
    )
    ax.plot(loss, markersize=4, label="sparsified", **canvas.point(0))
    ax.axhline(sparsity.model_loss(model, frame), label="this fit", **canvas.line(1))
    ax.locator_params(axis="x", integer=True)
    return canvas.legend(ax)
