"""Encoded rows. `take` and `merged` cover every field, so a new one needs no other change."""

from dataclasses import dataclass, field, fields, replace
from typing import Self

import numpy as np

from .._support.arrays import Array
from .layout import FeatureLayout


@dataclass(frozen=True)
class Inputs:
    """All that a prediction depends on. Each field has a row as its first axis."""

    #: (row, feature column).
    x: Array
    #: A known term of the linear predictor.
    offset: Array = field(kw_only=True)
    #: (row, grouping factor): the code of the row's group; below 0 for a new one.
    groups: Array = field(kw_only=True)
    #: (row, term): whether x holds only a stand-in there, for a missing value or a new level.
    unknown: Array = field(kw_only=True)
    #: A known term of the log of the dispersion.
    noise_offset: Array = field(kw_only=True)

    @classmethod
    def of(
        cls,
        x: Array,
        *fields: Array,
        offset: Array | None = None,
        groups: Array | None = None,
        unknown: Array | None = None,
    ) -> Self:
        """Make rows from a matrix.

        By default there is no offset and no group, and each column is a known term.
        """
        offset = np.zeros(len(x)) if offset is None else offset
        unknown = np.zeros(x.shape, bool) if unknown is None else unknown
        groups = np.empty((len(x), 0), np.intp) if groups is None else groups
        given = {"offset": offset, "groups": groups, "unknown": unknown}
        return cls(x, *fields, **given, noise_offset=np.zeros(len(x)))

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Array | slice) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})


@dataclass(frozen=True)
class Rows(Inputs):
    """Inputs with a response, and case weights. The family says what y holds."""

    y: Array
    weight: Array

    def totals(self, classes: int) -> Array:
        """The total weight of each class."""
        return np.bincount(self.y.astype(np.intp), self.weight, classes)

    def known(self, column: int | np.intp, layout: FeatureLayout) -> tuple[Array, Array]:
        """A feature column's values and weights without its fills, unless only those vary."""
        values, is_known = self.x[:, column], ~self.unknown[:, layout.term[column]]
        if is_known.all() or not is_known.any() or not np.ptp(values[is_known]):
            return values, self.weight
        return values[is_known], self.weight[is_known]

    def mean_and_sd(self) -> tuple[float, float]:
        """The mean and sd of a numeric response."""
        mean = np.average(self.y, weights=self.weight)
        return float(mean), float(
            np.sqrt(np.average((self.y - mean) ** 2, weights=self.weight))
        )

    def merged(self, layout: FeatureLayout) -> tuple["Rows", Array]:
        """The distinct rows with their total weights, and where each first stood."""
        order, is_first = self._sorted(layout)
        starts = np.flatnonzero(is_first)
        weight = np.add.reduceat(self.weight[order], starts)
        return replace(self.take(order[starts]), weight=weight), order[starts]

    def distinct_ids(self, layout: FeatureLayout) -> Array:
        """For each row, its position among the merged ones."""
        order, is_first = self._sorted(layout)
        ids = np.empty(len(order), np.intp)
        ids[order] = np.cumsum(is_first) - 1
        return ids

    def _sorted(self, layout: FeatureLayout) -> tuple[Array, Array]:
        """The rows' order, and whether each then differs from the one before.

        It depends on the values alone: not on the rows' order or the features' units, and on
        the levels' names only between levels with equal counts.
        """
        first = self.y.reshape(len(self), -1)[:, 0]
        totals = np.round([self.weight @ self.x, (self.weight * first) @ self.x], 6)
        keys = [self.x[:, j] for j in np.lexsort((*(totals * layout.indicator), layout.term))]
        others = [f.name for f in fields(self) if f.name not in ("x", "y", "weight")]
        for name in ("y", *others):
            keys += [key for key in np.atleast_2d(getattr(self, name).T) if key.any()]
        order = np.lexsort(keys[::-1] or [first])
        is_first = np.arange(len(order)) == 0
        for key in keys:
            is_first[1:] |= np.diff(key[order]).astype(bool)
        return order, is_first
