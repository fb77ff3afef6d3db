"""Samples of rows that stand in for a large data set. None depends on the seed."""

import numpy as np

from ._arrays import Array
from ._features import Rows


def balanced_sample(rows: Rows, size: int) -> Array:
    """Positions of about `size` rows, with the rarer class kept whole where it fits.

    Sampling by class shifts only the intercept of a logistic model, so the sample can
    stand in for the data without weights.
    """
    if len(rows) <= size:
        return np.arange(len(rows))
    classes = sorted((np.flatnonzero(rows.y == label) for label in (0, 1)), key=len)
    rare = min(len(classes[0]), size // 2)
    rng = np.random.default_rng(0)
    chosen = [
        rng.choice(members, number, replace=False)
        for members, number in zip(classes, (rare, size - rare), strict=True)
    ]
    return np.sort(np.concatenate(chosen))


def weighted_sample(
    importance: Array, size: int, floor: Array | float = 0.0
) -> tuple[Array, Array]:
    """Positions of about `size` rows, and the chance that each had of being taken.

    Chances follow `importance`, from `floor` up to 1. The sample is systematic, so it is spread
    evenly along the rows' order.
    """
    if len(importance) <= size:
        return np.arange(len(importance)), np.ones(len(importance))
    descending = np.sort(importance)[::-1]
    rates = (size - np.arange(size)) / np.cumsum(descending[::-1])[::-1][:size]
    rate = rates[np.argmax(rates * descending[:size] <= 1)]
    chance = np.clip(rate * importance, floor, 1)
    steps = np.floor(0.5 + np.concatenate([[0], np.cumsum(chance)]))
    taken = np.flatnonzero((np.diff(steps) > 0) | (chance == 1))
    return taken, chance[taken]
