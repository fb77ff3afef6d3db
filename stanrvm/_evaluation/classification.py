"""A classifier's metrics with their intervals, as labelled tables."""

from typing import Any

import numpy as np
import pandas as pd

from .._model.rows import Rows
from .._predictive.decisions import Rule
from .._predictive.scores import Scores
from .._support.arrays import Array
from . import bootstrap, calibration, metrics
from .tables import MetricTables, overall_tables


def confusion(rows: Rows, scores: Scores, rule: Rule) -> Array:
    """The confusion matrix, in the order of the classes' codes."""
    decided = rule.decide(scores.link if rule.on_link else scores.mean)
    return metrics.confusion(rows.y, decided, rows.weight, rule.costs.shape[-1])


def unit_against_rest(rows: Rows, unit: Array, code: int) -> Array:
    """The weights of one observation of the other classes together, and of this one."""
    others = (rows.totals(len(unit)) + 1e-300) * (np.arange(len(unit)) != code)
    return np.array([np.average(unit, weights=others), unit[code]])


def tabulate(
    rows: Rows,
    scores: Scores,
    unit: Array,
    rule: Rule,
    labels: pd.Index,
    codes: Array,
    prob: float,
    *,
    is_ordered: bool = False,
) -> MetricTables:
    """Score `rule` on `rows`. `codes` gives each of `labels` its code.

    `unit` is each code's weight of one independent observation.
    """
    cells = confusion(rows, scores, rule)[codes][:, codes]
    replicates = bootstrap.replicate_confusion(cells, unit[codes])
    pooled = bootstrap.replicate_confusion(cells, unit[codes], 2 / len(cells))
    whole = np.round(cells)
    counts = whole.astype(int) if np.allclose(cells, whole, 1e-12, 0) else cells

    by_class: dict[str, Any] = {"support": counts.sum(axis=1)}
    draws = metrics.per_class(replicates)
    for name, estimate in metrics.per_class(cells).items():
        lower, upper = bootstrap.bounds(estimate, draws[name], prob)
        by_class |= {name: estimate, f"{name}_lower": lower, f"{name}_upper": upper}

    overall, draws = _of_probabilities(rows, scores, unit, is_ordered)
    if scores.mean.ndim == 1:
        found = calibration.slope_and_intercept(rows.y, scores.mean, rows.weight, unit)
        overall, draws = overall | found[0], draws | found[1]
    else:
        by_class |= _calibration_by_class(rows, scores, unit, codes, prob)
    return MetricTables(
        pd.DataFrame(counts, labels.rename("true"), labels.rename("predicted")),
        pd.DataFrame(by_class, labels.rename("class")),
        *overall_tables(
            metrics.of_decisions(cells) | overall,
            metrics.of_decisions(pooled) | draws,
            prob,
        ),
        rule.name,
        rule.threshold,
    )


def _calibration_by_class(
    rows: Rows, scores: Scores, unit: Array, codes: Array, prob: float
) -> dict[str, Any]:
    columns: dict[str, list[Any]] = {}
    for code in codes:
        estimates, draws = calibration.slope_and_intercept(
            1.0 * (rows.y == code),
            scores.mean[:, code],
            rows.weight,
            unit_against_rest(rows, unit, code),
        )
        for name, estimate in estimates.items():
            figures = estimate, *bootstrap.bounds(estimate, draws[name], prob)
            for end, figure in zip(("", "_lower", "_upper"), figures, strict=True):
                columns.setdefault(name + end, []).append(float(figure))
    return columns


def _of_probabilities(
    rows: Rows, scores: Scores, unit: Array, is_ordered: bool
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Estimates and draws. With many classes, a ranking is the mean of each one's own."""
    if scores.mean.ndim == 1:
        tallies = metrics.tally(rows.y, scores.mean, rows.weight)
        return metrics.of_probabilities(*tallies), bootstrap.replicate_probabilities(
            *tallies, unit
        )
    marks = rows.y[:, None] == np.arange(scores.mean.shape[1])
    by_class = [
        metrics.tally(is_in_class, p, rows.weight)
        for is_in_class, p in zip(marks.T, scores.mean.T, strict=True)
    ]
    exact = [metrics.of_probabilities(*tallies) for tallies in by_class]
    drawn = [
        bootstrap.replicate_probabilities(
            *tallies, unit_against_rest(rows, unit, code), code, 1 / len(by_class)
        )
        for code, tallies in enumerate(by_class)
    ]
    estimates, draws = (
        {
            n: np.mean([one[n] for one in parts], axis=0)
            for n in ("roc_auc", "average_precision")
        }
        for parts in (exact, drawn)
    )
    of_true_class = np.maximum(scores.mean[marks], metrics.SMALLEST_PROBABILITY)
    losses = {
        "log_loss": -np.log(of_true_class),
        "brier": ((scores.mean - marks) ** 2).sum(axis=1),
    }
    if is_ordered:
        misses = np.cumsum(scores.mean - marks, axis=1)[:, :-1]
        losses["ranked_probability_score"] = (misses**2).mean(axis=1)
    for name, loss in losses.items():
        estimates[name] = np.average(loss, weights=rows.weight)
        draws[name] = bootstrap.replicate_means(
            loss[:, None], rows.weight, unit[rows.y.astype(np.intp)]
        )[:, 0]
    return estimates, draws
