"""Columns that the default kernel makes from the scaled features, or from each other."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.linalg import null_space

from .._support.arrays import Array, row_chunks, row_norm, squared_distances, weighted_quantiles
from .._support.disclosure import off_single_rows

#: They leave five nonlinear degrees of freedom, which is ample for most single effects
#: (Harrell, Regression Modeling Strategies, 2.4.6). The interaction part fits whatever is
#: rougher.
_KNOTS = 7
#: Columns are collinear, as a spectrum's are, if this many, and half of all, have this
#: correlation with another. A few near copies in an ordinary table do not qualify.
_FEWEST_COLLINEAR, _COLLINEAR = 20, 0.98
#: As many as chemometrics commonly keeps, and few enough for the rows to estimate.
_MOST_COMPONENTS, _ROWS_A_COMPONENT = 20, 4


class OfOneColumn(Protocol):
    """Some more columns of b, made from one of its earlier ones."""

    @property
    def column(self) -> int: ...
    @property
    def size(self) -> int: ...
    def __call__(self, b: Array) -> Array: ...


@dataclass(frozen=True)
class Spline:
    """The nonlinear part of a natural cubic spline in one column, orthogonal to 1 and to that.

    Standard normal weights on its columns give a smoothing spline's prior, with total variance
    1. Outside `limits`, which lie half the training range beyond that range, they are constant.
    """

    column: int
    limits: Array
    knots: Array
    #: From 1, the column and its cubed distances from the knots, to the spline's columns.
    mixing: Array

    @classmethod
    def learn(cls, column: int, values: Array, share: Array, most: int) -> "Spline":
        """Learn a spline with the `most` smoothest columns.

        `values` must have three distinct ones.
        """
        levels, level = np.unique(values, return_inverse=True)
        # Ties count for less, or a common value would take every knot.
        mass = np.sqrt(np.bincount(level, share))
        knots = np.unique(weighted_quantiles(levels, mass, np.linspace(0.01, 0.99, _KNOTS)))
        knots = knots if len(knots) > 2 else levels[[0, len(levels) // 2, -1]]
        knots = np.unique(off_single_rows(knots, values)) if len(levels) > _KNOTS else knots
        contrasts = null_space(np.vstack([np.ones(len(knots)), knots]))
        penalty, axes = np.linalg.eigh(
            contrasts.T @ np.abs(knots[:, None] - knots) ** 3 @ contrasts
        )
        unit_penalty = (
            contrasts @ axes / np.sqrt(np.maximum(penalty, 1e-8 * penalty.max() + 1e-100))
        )
        terms = _spline_terms(values, knots) * np.sqrt(share)[:, None]
        fitted = np.linalg.lstsq(terms[:, :2], terms[:, 2:] @ unit_penalty, rcond=None)[0]
        mixing = np.vstack([-fitted, unit_penalty])
        _, sds, axes = np.linalg.svd(terms @ mixing, full_matrices=False)
        ends = off_single_rows(levels[[0, -1]], values)
        limits = ends + np.ptp(levels) * np.array([-0.5, 0.5])
        return cls(
            column, limits, knots, mixing @ axes[:most].T / max(np.linalg.norm(sds), 1e-8)
        )

    @property
    def size(self) -> int:
        return self.mixing.shape[1]

    @property
    def ends(self) -> Array:
        """The least and the greatest training value."""
        return self.limits + np.ptp(self.limits) * np.array([0.25, -0.25])

    @property
    def diffusion(self) -> tuple[float, float]:
        """The prior's variance at a distance d past `ends`, as a factor and a power of d.

        That prior is an integrated Wiener process. One of rate r has the generalised covariance
        r |x - x'|^3 / 12, and gains the variance r d^3 / 3.
        """
        first = self.mixing[2:, 0]
        return 4 * abs(first @ np.abs(self.knots[:, None] - self.knots) ** 3 @ first), 3

    def __call__(self, b: Array) -> Array:
        return _spline_terms(b[:, self.column].clip(*self.limits), self.knots) @ self.mixing


def _spline_terms(values: Array, knots: Array) -> Array:
    terms = np.empty((2 + len(knots), len(values)))
    distances = np.abs(values - knots[:, None])
    terms[0] = 1
    terms[1] = values
    terms[2:] = distances * distances * distances
    return terms.T


@dataclass(frozen=True)
class StepFunction:
    """A rise by 1 along one column, as sharp as the data place it; centred."""

    column: int
    knots: Array
    heights: Array
    size = 1

    @property
    def variance(self) -> float:
        """The step's variance over the training rows, were the rise quite sharp."""
        return float(-self.heights[0] * self.heights[-1])

    def __call__(self, b: Array) -> Array:
        return np.interp(b[:, self.column], self.knots, self.heights)[:, None]


@dataclass(frozen=True)
class PiecewiseLinear:
    """Centred functions of one column: linear between the knots, and constant outside them.

    Standard normal weights on them give a total variance of 1 over the training rows.
    """

    column: int
    knots: Array
    #: (knot, function).
    values: Array
    #: The variance that their sum gains in a unit of distance, if it is a random walk.
    rate: float

    @classmethod
    def walk(cls, column: int, knots: Array, values: Array, share: Array) -> "PiecewiseLinear":
        """A random walk, with a function for each of its increments."""
        increments = np.tri(len(knots), len(knots) - 1, -1) * np.sqrt(np.diff(knots))
        return cls(column, knots, increments, 1.0)._standardised(values, share)

    @classmethod
    def bumps(cls, column: int, knots: Array, values: Array, share: Array) -> "PiecewiseLinear":
        """An independent effect at each knot."""
        return cls(column, knots, np.eye(len(knots)), 0.0)._standardised(values, share)

    @property
    def size(self) -> int:
        return self.values.shape[1]

    @property
    def ends(self) -> Array:
        return self.knots[[0, -1]]

    @property
    def diffusion(self) -> tuple[float, float]:
        """The prior's variance at a distance d past `ends`, as a factor and a power of d."""
        return self.rate, 1

    def __call__(self, b: Array) -> Array:
        return self._at(b[:, self.column])

    def _at(self, values: Array) -> Array:
        place = np.interp(values, self.knots, np.arange(len(self.knots)))
        below = np.minimum(place.astype(np.intp), len(self.knots) - 2)
        rises = np.diff(self.values, axis=0)
        return self.values[below] + (place - below)[:, None] * rises[below]

    def _standardised(self, values: Array, share: Array) -> "PiecewiseLinear":
        mean = share @ (columns := self._at(values))
        norm = row_norm(columns - mean, share)
        return replace(self, values=(self.values - mean) / norm, rate=self.rate / norm**2)


@dataclass(frozen=True)
class ByLevel:
    """A copy of one column's line, or of a `curve` of it, for each level of a category."""

    column: int
    #: The columns of the levels' centred indicators.
    levels: Array
    curve: Spline | PiecewiseLinear | None = None

    @property
    def size(self) -> int:
        return len(self.levels) * (self.curve.size if self.curve else 1)

    def __call__(self, b: Array) -> Array:
        shared = self.curve(b) if self.curve else b[:, [self.column]]
        return (b[:, self.levels, None] * shared[:, None]).reshape(len(b), self.size)


@dataclass(frozen=True)
class Combinations:
    """Weighted sums of some columns."""

    columns: Array
    #: (column, sum).
    axes: Array

    @classmethod
    def principal(cls, z: Array, columns: Array, share: Array) -> "Combinations":
        """The leading principal components, each with unit variance."""
        centred = z[:, columns] - share @ z[:, columns]
        _, sds, axes = np.linalg.svd(centred * np.sqrt(share)[:, None], full_matrices=False)
        most = min(_MOST_COMPONENTS, max(len(z) // _ROWS_A_COMPONENT, 1))
        kept = np.flatnonzero(sds[:most] > 1e-6 * sds[0])
        return cls(columns, axes[kept].T / sds[kept])

    @property
    def size(self) -> int:
        return self.axes.shape[1]

    def __call__(self, b: Array) -> Array:
        return b[:, self.columns] @ self.axes


@dataclass(frozen=True)
class LocalKernel:
    """exp(-r), where r is the distance from each centre, by the numbers' ranks and
    the levels."""

    #: Each number's rank, over its width.
    ranks: tuple[PiecewiseLinear, ...]
    #: The columns of the levels' indicators, and one over each one's width.
    levels: Array
    relevance: Array
    #: (centre, input), as `inputs` has them.
    centres: Array

    @property
    def size(self) -> int:
        return len(self.centres)

    def inputs(self, b: Array) -> Array:
        return np.hstack(
            [*(rank(b) for rank in self.ranks), b[:, self.levels] * self.relevance]
        )

    def nearest_rows(self, b: Array) -> Array:
        """For each centre, the position of the row that is nearest to it."""
        inputs, chunks = self.inputs(b), row_chunks(self.size, len(b))
        return np.hstack(
            [squared_distances(self.centres[c], inputs).argmin(axis=1) for c in chunks]
        )

    def __call__(self, b: Array) -> Array:
        distances = np.sqrt(squared_distances(self.inputs(b), self.centres))
        return np.exp(np.negative(distances, out=distances), out=distances)


Derived = OfOneColumn | Combinations | LocalKernel


def collinear_columns(z: Array, columns: Array, share: Array) -> Array:
    """The `columns` that are near copies of each other; usually none."""
    if len(columns) < _FEWEST_COLLINEAR:
        return columns[:0]
    scaled = (z[:, columns] - share @ z[:, columns]) * np.sqrt(share)[:, None]
    scaled /= np.maximum(np.linalg.norm(scaled, axis=0), 1e-300)
    correlation = np.abs(scaled.T @ scaled - np.eye(len(columns)))
    close = columns[correlation.max(axis=0) > _COLLINEAR]
    return close if len(close) >= max(_FEWEST_COLLINEAR, len(columns) / 2) else close[:0]
