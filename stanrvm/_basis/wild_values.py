"""Values that stand far apart from the rest of their column, such as a code for missing."""

import numpy as np

from .._support.arrays import Array, weighted_quantiles

#: The gap that sets them apart, as a multiple of the distance across the values before it.
_GAP = 8.0
_FEWEST_ROWS = 20
#: More distinct values than this, and than this share of all, are a cluster and not a slip.
_MOST_CODES, _MOST_SHARE = 3, 0.01


def are_wild(values: Array, weight: Array, gap: float = _GAP) -> Array:
    """Whether each value lies beyond such a gap, in the upper or the lower quarter."""
    levels, wild = np.unique(values), np.zeros(len(values), bool)
    if weight.sum() < _FEWEST_ROWS and len(values) < _FEWEST_ROWS:
        return wild
    quartiles = weighted_quantiles(values, weight / weight.sum(), np.array([0.25, 0.75]))
    for sign in (1, -1):
        start, stop = (sign * quartiles)[::sign]
        ordered = (sign * levels)[::sign]
        ordered = ordered[ordered >= start]
        before = np.arange(1, len(ordered))
        is_gap = (np.diff(ordered) > gap * (ordered[:-1] - start)) & (ordered[:-1] >= stop)
        is_gap &= before >= 3
        is_gap &= len(ordered) - before <= max(_MOST_CODES, _MOST_SHARE * len(levels))
        if is_gap.any():
            wild |= sign * values > ordered[is_gap.argmax()]
    return wild
