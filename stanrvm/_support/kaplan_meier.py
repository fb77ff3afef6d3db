"""Kaplan and Meier's estimate of a survival curve."""

import numpy as np

from .arrays import Array


def kaplan_meier(
    time: Array, has_ended: Array, weight: Array, at: Array, *, of_censoring: bool = False
) -> Array:
    """The probability of surviving beyond each of `at`, or of still being uncensored then.

    Where an event and a censoring tie, the event comes first.
    """
    times, position = np.unique(time, return_inverse=True)
    ended, censored = (np.bincount(position, weight * mask) for mask in (has_ended, ~has_ended))
    at_risk = np.cumsum((ended + censored)[::-1])[::-1]
    hazard = censored / np.maximum(at_risk - ended, 1e-300) if of_censoring else ended / at_risk
    return np.r_[1, np.cumprod(np.maximum(1 - hazard, 0))][np.searchsorted(times, at, "right")]
