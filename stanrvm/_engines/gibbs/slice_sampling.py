"""Slice sampling (Neal, 2003) of many independent variables at once."""

from collections.abc import Callable

import numpy as np

from ..._support.arrays import Array


def slice_step(
    log_density: Callable[[Array], Array],
    x: Array,
    width: Array | float,
    rng: np.random.Generator,
) -> Array:
    """One exact update of each element of `x`, by shrinking a randomly placed bracket.

    `log_density` acts on each element alone, and is -inf or NaN outside the support.
    `width` must not depend on `x`.
    """
    level = log_density(x) - rng.exponential(size=x.shape)
    low = x - width * rng.random(x.shape)
    high = low + width
    result, pending = x.copy(), np.isfinite(level)
    while pending.any():
        trial = low + (high - low) * rng.random(x.shape)
        accepted = pending & (log_density(trial) >= level)
        np.copyto(result, trial, where=accepted)
        pending ^= accepted
        below = trial < x
        low, high = np.where(below, trial, low), np.where(below, high, trial)
    return result
