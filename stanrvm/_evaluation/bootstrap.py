"""Intervals for metrics: how far each could move on more rows like these.

They come from the Bayesian bootstrap with half a row of prior mass added, as in
Jeffreys' interval, so that five events out of five still leave some uncertainty. `unit` is
the weight that tells as much as one independent observation, for each class or row.
"""

import numpy as np

from .._support.arrays import Array, central_interval
from . import metrics

#: The Monte Carlo error of an interval's end is then about 3% of a standard error.
_REPLICATES = 4_000
#: As in Jeffreys' prior.
_PRIOR_ROWS = 0.5
#: Distinct values are pooled into this many, so that the time does not grow with the rows.
_MOST_LEVELS = 400


def replicate_confusion(cells: Array, unit: Array, share: float = 1.0) -> Array:
    """Draws of the confusion matrix. A recall's draws follow Jeffreys' beta posterior.

    For a metric of all the classes, each has a `share` of that prior, or they would outweigh
    the rows.
    """
    prior = share * _PRIOR_ROWS * np.where(np.eye(len(cells)), 1, 1 / (len(cells) - 1))
    rng, unit = np.random.default_rng(0), unit[:, None]
    return rng.gamma(cells / unit + prior, unit, (_REPLICATES, *cells.shape))


def replicate_means(terms: Array, weight: Array, unit: Array | float) -> Array:
    """Draws of each column's mean. Many rows are pooled at random, which keeps its variance."""
    rng = np.random.default_rng(0)
    pool = rng.permutation(len(terms)) % (2 * _MOST_LEVELS)
    mass = np.bincount(pool, weight)
    means = np.column_stack([np.bincount(pool, weight * term) / mass for term in terms.T])
    unit = np.bincount(pool, weight * unit) / mass
    shares = rng.gamma(mass / unit, unit, (_REPLICATES // 2, len(mass))) + 1e-300
    return shares @ means / shares.sum(axis=1, keepdims=True)


def replicate_probabilities(
    p: Array, others: Array, events: Array, unit: Array, seed: int = 0, share: float = 1.0
) -> dict[str, Array]:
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
    seen = others / unit[0] + events / unit[1]
    prior = share * _PRIOR_ROWS * seen / seen.sum()
    rng = np.random.default_rng(seed)
    shape = (_REPLICATES // 2, len(p))
    draws = metrics.of_probabilities(
        p,
        rng.gamma(others / unit[0] + prior, unit[0], shape),
        rng.gamma(events / unit[1] + prior, unit[1], shape),
    )
    return {
        name: np.clip(values + exact[name] - pooled[name], 0, None if name == "log_loss" else 1)
        for name, values in draws.items()
    }


def bounds(estimate: Array, draws: Array, prob: float) -> tuple[Array, Array]:
    """A central interval, widened to hold an estimate at the edge of its range."""
    lower, upper = central_interval(draws, prob)
    return np.minimum(lower, estimate), np.maximum(upper, estimate)
