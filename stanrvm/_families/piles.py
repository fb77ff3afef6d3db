"""Where a response's values are not continuous: the grid that they lie on, and their piles."""

import numpy as np
from scipy import special

from .._support.arrays import Array, are_whole

#: A pile at an end has at least this many rows. Elsewhere it has this share of them all: a
#: smaller one hardly moves a quantile, and each costs a fit of its own.
FEWEST_ROWS, _LEAST_SHARE = 5, 0.05
#: It has over this many times the rows of its neighbours. Neither a rounded bell nor a rounded
#: exponential falls so steeply, unless its sd is under one step.
_TIMES_NEIGHBOURS = 3.0
#: The neighbours on both sides together. The largest is left out, since it may be a pile too.
_NEIGHBOURS = 4
#: Between the ends any value might be a pile, so its count must be this unlikely by chance.
_CHANCE = 1e-3
#: Past this many steps between neighbours, rounding error could pass for a grid.
_LONGEST_GAP = 1e6


def resolution(y: Array) -> float:
    """The step of the grid that the values are rounded to; 0 if they show none."""
    gaps = np.diff(np.unique(y))
    may_be_rounded = 0 < len(gaps) < len(y) - 1 and gaps.max() < _LONGEST_GAP * gaps.min()
    if may_be_rounded and are_whole((gaps / gaps.min()).round(3)):
        return float(gaps.min())
    return 1.0 if are_whole(y) else 0.0


def piles(y: Array, weight: Array) -> list[float]:
    """The values with far more rows than their neighbours explain, from least to most.

    On a grid there is also any end at which the rows are cut off while still common, such as
    a count's 0. Whether that is a pile is then for the evidence to say.
    """
    values, which = np.unique(y, return_inverse=True)
    counts, last, is_on_grid = np.bincount(which, weight), len(values) - 1, resolution(y) > 0
    found = []
    for k in np.flatnonzero(np.maximum(counts, np.bincount(which)) >= FEWEST_ROWS).tolist():
        around = np.arange(max(k - _NEIGHBOURS, 0), min(k + _NEIGHBOURS, last) + 1)
        nearest = around[np.argsort(np.abs(around - k), kind="stable")[1 : 1 + _NEIGHBOURS]]
        usual = np.sort(counts[nearest])[-2:][0]
        is_common = counts[k] >= _LEAST_SHARE * counts.sum()
        stands_out = counts[k] > _TIMES_NEIGHBOURS * usual
        if k in (0, last):
            is_cut_off = is_on_grid and (is_common or values[k] == 0)
            is_pile = stands_out or (is_cut_off and counts[k] > counts[nearest[0]] / 2)
        else:
            is_pile = (
                is_common and stands_out and special.pdtrc(counts[k] - 1, usual + 1) < _CHANCE
            )
        if is_pile:
            found.append(float(values[k]))
    return found
