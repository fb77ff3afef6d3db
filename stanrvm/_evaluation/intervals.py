"""Intervals for metrics: how far each could move on more rows like these.

They come from the Bayesian bootstrap with half a row of prior mass added, as in
Jeffreys' interval, so that five events out of five still leave honest doubt.
"""

import numpy as np

from .._arrays import Array
from . import metrics

_REPLICATES = 4_000
_PRIOR_ROWS = 0.5
_MOST_LEVELS = 400


def replicate_confusion(cells: Array) -> Array:
    """Draws of the confusion matrix. A recall's draws follow Jeffreys' beta posterior."""
    return np.random.default_rng(0).gamma(cells + _PRIOR_ROWS, size=(_REPLICATES, 2, 2))


def replicate_probabilities(p: Array, others: Array, events: Array) -> dict[str, Array]:
    """Draws of the metrics that need no decision, from tallies.

    Each class's prior mass is spread over the probabilities that were seen. Many
    distinct probabilities are pooled, and the draws moved by the error that makes.
    """
    exact = metrics.of_probabilities(p, others, events)
    if len(p) > _MOST_LEVELS:
        progress = sum(np.cumsum(mass) / max(mass.sum(), 1e-300) for mass in (others, events))
        pools = np.unique(np.floor(progress * _MOST_LEVELS / 2), return_inverse=True)[1]
        p = np.bincount(pools, p * (others + events)) / np.bincount(pools, others + events)
        others, events = np.bincount(pools, others), np.bincount(pools, events)
    pooled = metrics.of_probabilities(p, others, events)
    prior = _PRIOR_ROWS * (others + events) / (others + events).sum()
    rng = np.random.default_rng(0)
    shape = (_REPLICATES // 2, len(p))
    draws = metrics.of_probabilities(
        p, rng.gamma(others + prior, size=shape), rng.gamma(events + prior, size=shape)
    )
    return {
        name: np.clip(values + exact[name] - pooled[name], 0, None if name == "log_loss" else 1)
        for name, values in draws.items()
    }


def central(draws: Array, prob: float, axis: int = 0) -> Array:
    """The lower and upper ends of the central interval, along a new first axis."""
    return np.quantile(draws, [(1 - prob) / 2, (1 + prob) / 2], axis=axis)


def bounds(estimate: Array, draws: Array, prob: float) -> tuple[Array, Array]:
    """A central interval, widened to hold an estimate at the edge of its range."""
    lower, upper = central(draws, prob)
    return np.minimum(lower, estimate), np.maximum(upper, estimate)
