"""Subsamples of rows that stand in for a large data set. None depends on the seed."""

import numpy as np

from .arrays import Array


def by_class(strata: Array, count: Array) -> Array:
    """Importance that gives each class the same total, so a rare one is covered."""
    return count / np.bincount(strata, count)[strata]


def by_curvature(precision: Array, count: Array) -> Array:
    """Importance in proportion to each row's site precision, plus a tenth of the mean."""
    return count * (precision + 0.1 * (count @ precision) / count.sum())


def balanced_sample(strata: Array, size: int) -> Array:
    """Positions of about `size` rows, with each rare class kept whole where it fits.

    Sampling by class shifts only the intercepts of a logistic model, so the sample can
    stand in for the data without weights.
    """
    if len(strata) <= size:
        return np.arange(len(strata))
    classes = sorted((np.flatnonzero(strata == k) for k in np.unique(strata)), key=len)
    rng, chosen = np.random.default_rng(0), []
    for done, members in enumerate(classes):
        number = min(len(members), size // (len(classes) - done))
        chosen.append(rng.choice(members, number, replace=False))
        size -= number
    return np.sort(np.concatenate(chosen))


def weighted_sample(
    importance: Array, size: int, floor: Array | float = 0.0
) -> tuple[Array, Array]:
    """Positions of about `size` rows, and the probability that each had of being taken.

    Probabilities follow `importance`, from `floor` up to 1. The sample is systematic, so it is
    spread evenly along the rows' order.
    """
    if len(importance) <= size:
        return np.arange(len(importance)), np.ones(len(importance))
    descending = np.sort(importance)[::-1]
    rates = (size - np.arange(size)) / np.cumsum(descending[::-1])[::-1][:size]
    rate = rates[np.argmax(rates * descending[:size] <= 1)]
    probability = np.clip(rate * importance, floor, 1)
    steps = np.floor(0.5 + np.concatenate([[0], np.cumsum(probability)]))
    taken = np.flatnonzero((np.diff(steps) > 0) | (probability == 1))
    return taken, probability[taken]
