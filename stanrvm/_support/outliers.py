"""Outliers: values far apart from the rest of their column, such as a code of -999."""

import numpy as np

from .arrays import Array, weighted_quantiles

#: The gap that sets them apart, as a multiple of the distance from the far quartile to the last
#: value before it. Samples from a lognormal or a Student-t with 4 degrees of freedom have none.
_GAP = 8.0
#: With fewer rows, wide gaps arise by chance.
_FEWEST_ROWS = 20
#: More distinct values than this, and than this share of all, are a cluster and not a mistake.
_MOST_CODES, _MOST_SHARE = 3, 0.01
#: A response is an outlier beyond a smaller gap than a feature is, since it is not winsorised.
_RESPONSE_GAP = 3.0
#: The tail of the other responses is judged from this share of them, and this many at least.
_TAIL_SHARE, _FEWEST_IN_TAIL = 0.05, 10
#: A slip lies beyond a gap that such a tail would leave with less than this probability.
_BY_CHANCE = 0.01


def are_outliers(values: Array, weight: Array, gap: float = _GAP) -> Array:
    """Whether each value lies beyond such a gap, in the upper or the lower quarter."""
    levels = np.unique(values)
    found = np.zeros(len(values), bool)
    if weight.sum() < _FEWEST_ROWS and len(values) < _FEWEST_ROWS:
        return found
    quartiles = weighted_quantiles(values, weight / weight.sum(), np.array([0.25, 0.75]))
    for sign in (1, -1):
        start, stop = (sign * quartiles)[::sign]
        ordered = (sign * levels)[::sign]
        ordered = ordered[ordered >= start]
        before = np.arange(1, len(ordered))
        is_gap = (np.diff(ordered) > gap * (ordered[:-1] - start)) & (ordered[:-1] >= stop)
        is_gap &= before >= 3  # Fewer values than this show no scale.
        is_gap &= len(ordered) - before <= max(_MOST_CODES, _MOST_SHARE * len(levels))
        if is_gap.any():
            found |= sign * values > ordered[is_gap.argmax()]
    return found


def are_slips(y: Array, weight: Array, least_gap: float = _RESPONSE_GAP) -> Array:
    """Whether each response is an outlier that the tail of the others does not explain.

    A long tail leaves wide gaps too. In a Pareto tail, the log of the ratio between the j-th
    and the next largest value is exponential with a mean of 1 / j times the tail's index, and
    Hill's estimator gives that index from the values before the gap.
    """
    found = are_outliers(y, weight, least_gap)
    median = weighted_quantiles(y, weight, 0.5)
    for distances in (y - median, median - y):
        is_beyond = found & (distances > 0)
        others = np.sort(distances[~found & (distances > 0)])
        tail = np.log(others[-1 - max(int(_TAIL_SHARE * len(y)), _FEWEST_IN_TAIL) :])
        if is_beyond.any() and len(tail) > 2:
            gap = np.log(distances[is_beyond].min()) - tail[-1]
            within, beyond = (tail[1:] - tail[0]).sum(), is_beyond.sum() * gap
            found[is_beyond] = (within / (within + beyond)) ** (len(tail) - 1) < _BY_CHANCE
    return found
