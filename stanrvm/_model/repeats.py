"""Whether rows that repeat are separate observations, or copies of one.

Nothing in a row says which. But copies never disagree about the response, and separate
observations with the same features often do.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._support.arrays import Array
from .layout import FeatureLayout
from .rows import Rows

#: With no more patterns of the features than this, rows cannot help repeating.
_FEW_PATTERNS = 20
#: Repeats are separate observations if this share of the rarest class's disagree.
_DISAGREEING = 0.25
#: A pattern with this share of the commonest class's observations will be met again.
_COMMON = 0.05
#: A weight is trimmed at this multiple of this quantile of the weights. Otherwise one row with
#: hundreds of copies would leave all the others next to no weight.
_MOST_OVER_USUAL, _USUAL = 4.0, 0.9
#: A count above this is held at it, so that sums of counts fit a 64-bit integer.
_MOST_COUNTED = 1e12


@dataclass(frozen=True)
class Units:
    """The independent observations among some rows, in an order that their values fix."""

    #: For each row, its unit: the row with its copies, or with rows that equal it.
    of_row: Array
    #: For each unit, how many separate observations it holds, and its rarest stratum.
    count: Array
    stratum: Array

    @classmethod
    def of(cls, rows: Rows, strata: Array, layout: FeatureLayout, count: Array) -> "Units":
        """Find the units among some rows.

        `count` is how many times each row was observed, if repeats are to be believed.
        """
        distinct = rows.distinct_ids(layout)
        pattern = replace(rows, y=np.zeros(len(rows))).distinct_ids(layout)
        first = np.unique(distinct, return_index=True)[1]
        times, row_pattern, stratum = (
            np.bincount(distinct, count),
            pattern[first],
            strata[first],
        )
        is_separate = _are_separate(times, row_pattern, stratum)
        key = np.where(is_separate, np.arange(len(row_pattern)), len(row_pattern) + row_pattern)
        unit = np.unique(key, return_inverse=True)[1]
        counts, strata_of_units = np.ones((2, unit.max() + 1), np.int64)
        counts[unit[is_separate]] = np.minimum(times[is_separate], _MOST_COUNTED)
        commonest_first = np.argsort(-np.bincount(stratum)[stratum], kind="stable")
        strata_of_units[unit[commonest_first]] = stratum[commonest_first]
        return cls(unit[distinct], counts, strata_of_units)

    def observation_weight(self, weight: Array, strata: Array) -> Array:
        """For each stratum, the weight that tells as much as one observation (Kish's)."""
        size = int(strata.max()) + 1
        cells, cell = np.unique(self.of_row * size + strata, return_inverse=True)
        total, (unit, stratum) = np.bincount(cell, weight), np.divmod(cells, size)
        return np.bincount(stratum, total**2 / self.count[unit]) / np.bincount(stratum, total)


def _are_separate(times: Array, pattern: Array, stratum: Array) -> Array:
    """For each distinct row, whether its repeats are separate observations."""
    sizes = np.bincount(stratum)
    repeated = (np.bincount(pattern, times)[pattern] > 1) & (stratum == sizes.argmin())
    disagrees = np.bincount(pattern)[pattern] > 1
    if pattern.max() < _FEW_PATTERNS or (
        repeated.any() and disagrees[repeated].mean() >= _DISAGREEING
    ):
        return np.ones(len(times), bool)
    in_commonest = stratum == sizes.argmax()
    return in_commonest & (times >= _COMMON * times[in_commonest].sum()) & (len(sizes) > 1)


def weights_of_copies(rows: Rows, layout: FeatureLayout) -> Array | None:
    """Weights under which copies of a measurement say nothing of its noise; None if it has
    none.

    A kernel passes through a row that is repeated exactly, and the noise then falls to 0. So
    the repeats count only as relative weights: trimmed, and scaled to Kish's effective number
    of rows. Where repeats of the same features disagree they are separate observations, as in a
    table of counts, and stay as they are.
    """
    if (rows.weight <= 1).all() and len(np.unique(rows.y, axis=0)) == len(rows):
        return None
    distinct = rows.distinct_ids(layout)
    times, first = np.bincount(distinct, rows.weight), np.unique(distinct, return_index=True)[1]
    pattern = replace(rows, y=np.zeros(len(rows))).distinct_ids(layout)[first]
    disagrees = np.bincount(pattern)[pattern] > 1
    if not (times > 1).any() or disagrees[times > 1].mean() >= _DISAGREEING:
        return None
    trimmed = np.minimum(times, _MOST_OVER_USUAL * np.quantile(times, _USUAL))
    return rows.weight * (trimmed / times * trimmed.sum() / (trimmed @ trimmed))[distinct]
