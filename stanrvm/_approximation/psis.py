"""Pareto-smoothed importance weights (Vehtari, Simpson, Gelman, Yao and Gabry)."""

import functools
import logging
from typing import Any

import numpy as np

from .._support.arrays import Array

#: The Pareto fit needs a tail of five draws, and takes a fifth of them at most.
FEWEST_DRAWS = 25


def k_limit(draws: int) -> float:
    """The largest Pareto k at which this many draws give a reliable estimate."""
    return min(1 - 1 / np.log10(draws), 0.7)


@functools.cache
def _array_stats() -> Any:
    """Imported on first use, without the notes that ArviZ 1 logs as it loads."""

    def matters(record: logging.LogRecord) -> bool:
        return record.levelno > logging.INFO

    (logger := logging.getLogger("arviz")).addFilter(matters)
    try:
        from arviz_stats.base import array_stats
    finally:
        logger.removeFilter(matters)
    return array_stats


def smoothed_weights(log_ratio: Array) -> tuple[Array, float]:
    """Normalised importance weights, and the Pareto k of their tail."""
    try:
        with np.errstate(all="ignore"):
            # arviz-stats takes a log likelihood, and negates it to get the ratio.
            log_weight, k = _array_stats().psislw(-log_ratio)
    except ValueError:  # The largest ratios are all equal: there is no tail.
        log_weight, k = log_ratio, 0.0
    # No tail can be fitted where many ratios tie. Where it underflows, arviz-stats gives a
    # small k with NaN weights.
    if not np.isfinite(k) or np.isnan(log_weight).any():
        log_weight, k = log_ratio, (0.0 if np.ptp(log_ratio) < 1e-6 else np.inf)
    weight = np.exp(log_weight - log_weight.max())
    return weight / weight.sum(), float(k)
