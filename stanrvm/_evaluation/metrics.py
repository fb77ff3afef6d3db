"""Classification metrics. Leading axes are kept, so replicates take the same path.

A metric that is undefined is NaN.
"""

import numpy as np

from .._support.arrays import Array

SMALLEST_PROBABILITY = np.finfo(float).eps


def ratio(top: Array, bottom: Array) -> Array:
    """top / bottom, and NaN where bottom is zero."""
    return top / np.where(bottom > 0, bottom, np.nan)


def confusion(y: Array, decided: Array, weight: Array, classes: int) -> Array:
    """Total weight by true class (rows) and decision (columns)."""
    cell = (classes * y + decided).astype(np.intp)
    return np.bincount(cell, weight, classes**2).reshape(classes, classes)


def per_class(cells: Array) -> dict[str, Array]:
    """The metrics of each class against the rest, from confusion matrices."""
    hits = np.diagonal(cells, axis1=-2, axis2=-1)
    actual, decided = cells.sum(axis=-1), cells.sum(axis=-2)
    others = actual.sum(axis=-1, keepdims=True) - actual
    return {
        "recall": ratio(hits, actual),
        "specificity": ratio(others - (decided - hits), others),
        "precision": ratio(hits, decided),
        "f1": ratio(2 * hits, actual + decided),
    }


def of_decisions(cells: Array) -> dict[str, Array]:
    """Overall metrics, from confusion matrices."""
    by_class, hits = per_class(cells), np.trace(cells, axis1=-2, axis2=-1)
    actual, decided = cells.sum(axis=-1), cells.sum(axis=-2)
    total = actual.sum(axis=-1)
    spreads = [(part * (total[..., None] - part)).sum(axis=-1) for part in (actual, decided)]
    one_sided = np.minimum(*((part > 0).sum(axis=-1) for part in (actual, decided))) < 2
    overall = {
        "accuracy": hits / total,
        "balanced_accuracy": by_class["recall"].mean(axis=-1),
        "g_mean": (by_class["recall"] ** (1 / cells.shape[-1])).prod(axis=-1),
        "mcc": ratio(
            hits * total - (actual * decided).sum(axis=-1),
            np.sqrt(np.where(one_sided, 0, spreads[0] * spreads[1])),
        ),
    }
    if cells.shape[-1] > 2:
        macros = ("recall", "precision", "f1")
        overall |= {f"macro_{name}": by_class[name].mean(axis=-1) for name in macros}
    return overall


def tally(y: Array, probability: Array, weight: Array) -> tuple[Array, Array, Array]:
    """The distinct probabilities, descending, and the other and event weight at each."""
    levels, position = np.unique(-probability, return_inverse=True)
    others, events = (np.bincount(position, weight * (y == label)) for label in (0, 1))
    return -levels, others, events


def of_probabilities(p: Array, others: Array, events: Array) -> dict[str, Array]:
    """Metrics that need no decision, from tallies."""
    found, alarms = np.cumsum(events, axis=-1), np.cumsum(others, axis=-1)
    positives, negatives = found[..., -1], alarms[..., -1]
    total = positives + negatives
    precision = found / np.maximum(found + alarms, np.finfo(float).tiny)
    safe = np.clip(p, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    return {
        "roc_auc": ratio((others * (found - events / 2)).sum(-1), positives * negatives),
        "average_precision": ratio((events * precision).sum(axis=-1), positives),
        "log_loss": -(events @ np.log(safe) + others @ np.log1p(-safe)) / total,
        "brier": (events @ (1 - p) ** 2 + others @ p**2) / total,
    }
