"""How well a fit predicts. With no data, each plot is by leave-one-out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import betaincinv

from .._arguments import between, whole
from .._arrays import Array
from .._errors import RVMValueError
from .._evaluation import metrics
from .._evaluation.sparsity import path_loss
from .._features import Rows
from .._report.blocks import amount, percent
from .._wording import quoted
from . import canvas
from .canvas import text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .._fit import Fit

_POINTS = 3_000


def _source(data: Any) -> str:
    return ", leave-one-out" if data is None else ""


def _each_class(fit: Fit, data: Any, plot: str) -> Iterator[tuple[int, str, Rows, Array]]:
    """The event, or every one of many classes, against the rest."""
    task, scored = fit._task.classifier(plot), fit._scored(data, None)
    for series, label in enumerate(task.response.by_code if fit.event is None else [fit.event]):
        yield series, f"class {text(quoted(label))}", *task.against_rest(*scored, label)


def _curves(
    fit: Fit, data: Any, plot: str
) -> list[tuple[int, str, Array, Array, dict[str, Array]]]:
    """For each class that has rows: the false and true alarms at each cut, and its metrics."""
    curves = []
    for series, label, rows, p in _each_class(fit, data, plot):
        tally = metrics.tally(rows.y, p, rows.weight)
        if tally[1].any() and tally[2].any():
            alarms, found = (np.cumsum(np.r_[0, part]) for part in tally[1:])
            curves.append((series, label, alarms, found, metrics.of_probabilities(*tally)))
    if not curves:
        raise RVMValueError(f"{plot} needs rows of two classes or more.")
    return curves


def roc(fit: Fit, data: Any = None, *, ax: Axes | None = None) -> Axes:
    """The ROC curve of the event, or of each class against the rest."""
    curves = _curves(fit, data, "roc")
    ax = canvas.axes(ax, "ROC" + _source(data), "1 - specificity", "recall")
    ax.plot([0, 1], [0, 1], **canvas.GUIDE)
    for series, label, alarms, found, scores in curves:
        label += f" (AUC {scores['roc_auc']:.3f})"
        ax.plot(alarms / alarms[-1], found / found[-1], label=label, **canvas.line(series))
    return canvas.legend(ax)


def precision_recall(fit: Fit, data: Any = None, *, ax: Axes | None = None) -> Axes:
    """Precision against recall. With two classes, the dotted line is the event's share."""
    curves = _curves(fit, data, "precision_recall")
    ax = canvas.axes(ax, "Precision and recall" + _source(data), "recall", "precision")
    for series, label, alarms, found, scores in curves:
        precision = found[1:] / (found + alarms)[1:]
        label += f" (AP {scores['average_precision']:.3f})"
        steps = found / found[-1], np.r_[precision[0], precision]
        ax.step(*steps, where="pre", label=label, **canvas.line(series))
    if fit.event is not None:
        ax.axhline(precision[-1], **canvas.GUIDE)
    ax.set_ylim(0, 1.03)
    return canvas.legend(ax)


def calibration(
    fit: Fit, data: Any = None, *, bins: int = 8, prob: float = 0.9, ax: Axes | None = None
) -> Axes:
    """What happened against what was predicted; the diagonal is ideal.

    For classes, rows are binned by probability, with Jeffreys' intervals. For a
    regression, it is the coverage of predictive intervals of each probability.
    """
    bins, tail = whole("bins", bins, 2, 1_000), (1 - between("prob", prob, 0, 1)) / 2
    if not fit.classes:
        (rows, scores), levels = fit._scored(data, None), np.linspace(0, 1, 101)
        inside = (np.abs(scores.below - 0.5) <= level / 2 for level in levels)
        names = "probability of the interval", "share of rows inside"
        ax = canvas.axes(ax, "Coverage" + _source(data), *names)
        ax.plot(levels, [np.average(i, weights=rows.weight) for i in inside], **canvas.line(0))
        ax.plot([0, 1], [0, 1], **canvas.GUIDE)
        return ax
    classes = list(_each_class(fit, data, "calibration"))
    title = f"Calibration{_source(data)}, {percent(prob)} intervals"
    ax = canvas.axes(ax, title, "predicted probability", "observed share")
    ax.plot([0, 1], [0, 1], **canvas.GUIDE)
    for series, label, rows, p in classes:
        # Even in arcsin(sqrt(p)), so that a rare class's small probabilities are told apart.
        edges = np.sin(np.linspace(0, np.pi / 2, bins + 1)[1:-1]) ** 2
        group = np.unique(np.digitize(p, edges), return_inverse=True)[1]
        total, events, said = (np.bincount(group, rows.weight * v) for v in (1, rows.y, p))
        ends = betaincinv(events + 0.5, total - events + 0.5, [[tail], [1 - tail]])
        ax.vlines(
            said / total,
            ends[0],
            ends[1],
            canvas.point(series)["color"],
            linewidth=1,
            alpha=0.6,
        )
        ax.scatter(said / total, events / total, label=label, **canvas.point(series))
    return canvas.legend(ax)


def confusion_matrix(
    fit: Fit, data: Any = None, decision: Any = "most_probable", *, ax: Axes | None = None
) -> Axes:
    """Counts, shaded by their share of the true class so that a rare one shows."""
    fit._task.classifier("confusion_matrix")
    result = fit.evaluate(data, decision)
    cells = result.confusion.to_numpy()
    shares = cells / np.maximum(cells.sum(axis=1, keepdims=True), 1e-300)
    rule = result.decision.replace("_", " ").capitalize()
    ax = canvas.axes(ax, f"{rule} rule{_source(data)}", "predicted", "true")
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (true, said), count in np.ndenumerate(cells if len(cells) <= 15 else cells[:0]):
        colour = "white" if shares[true, said] > 0.55 else "black"
        size = "medium" if len(cells) < 8 else "x-small"
        ax.text(said, true, amount(count), ha="center", va="center", color=colour, size=size)
    for axis in (ax.xaxis, ax.yaxis):
        canvas.name_ticks(axis, list(fit.classes))
    return ax


def cost_curve(
    fit: Fit, data: Any = None, *, costs: Any = None, event: Any = None, ax: Axes | None = None
) -> Axes:
    """The mean cost a row at each threshold. The arguments are `Fit.thresholds`'s."""
    cost = fit.thresholds(data, costs=costs, event=event, at=np.linspace(0, 1, 501))["cost"]
    label = f"threshold on P({text(quoted(fit.event if event is None else event))})"
    meaning = "errors a row" if costs is None else "cost a row"
    ax = canvas.axes(ax, "Cost against threshold" + _source(data), label, meaning)
    ax.plot(cost.index, cost.to_numpy(), **canvas.line(0))
    least = f"least: {cost.min():.3g} at {cost.idxmin():.3g}"
    ax.scatter(
        cost.index[int(cost.argmin())], cost.min(), label=least, zorder=3, **canvas.point(1)
    )
    return canvas.legend(ax)


def predicted(fit: Fit, data: Any = None, *, ax: Axes | None = None) -> Axes:
    """A regression's responses against their predictions."""
    if fit.classes:
        raise RVMValueError("predicted is for a numeric response. Use calibration().")
    (rows, scores), name = fit._scored(data, None), text(fit._design.response.name)
    ax = canvas.axes(ax, "Predictions" + _source(data), f"predicted {name}", f"observed {name}")
    step = 1 + len(rows) // _POINTS
    ax.scatter(scores.mean[::step], rows.y[::step], 10, canvas.MAIN, alpha=0.6)
    ax.axline((scores.mean[0], scores.mean[0]), slope=1, **canvas.GUIDE)
    return ax


def sparsity_path(
    fit: Fit, data: Any = None, *, most: int = 30, ax: Axes | None = None
) -> Axes:
    """The loss at each size that `sparsify` could take: on `data`, or the training rows."""
    loss = fit.sparsity_path(data, most=most).iloc[:, 2]
    rows, scores = fit._scored(fit._design.frame if data is None else data, None)
    weight = fit._design.rows.weight if data is None else rows.weight
    own = path_loss(Rows(rows.x, rows.y, weight), scores)
    meaning = ("log-loss" if fit.classes else "RMSE") + " on the training rows" * (data is None)
    ax = canvas.axes(ax, "Size against loss", "relevance vectors", meaning)
    ax.plot(loss.index, loss.to_numpy(), markersize=4, label="sparsified", **canvas.point(0))
    ax.axhline(own, label="this fit", **canvas.line(1))
    ax.locator_params(axis="x", integer=True)
    return canvas.legend(ax)
