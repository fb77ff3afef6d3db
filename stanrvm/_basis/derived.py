"""Columns that the default kernel makes from the scaled features, or from each other."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space

from .._support.arrays import Array, weighted_quantiles
from .._support.blurring import blurred

_KNOTS = 7
#: Columns are a spectrum if this many, and half of all, are this correlated with another.
_FEWEST_COLLINEAR, _COLLINEAR = 20, 0.98
_MOST_COMPONENTS, _ROWS_A_COMPONENT = 20, 4


@dataclass(frozen=True)
class Spline:
    """The bends of a natural cubic spline in one column, less their constant and their line.

    Standard normal weights on them give a smoothing spline's prior, with total variance 1.
    Outside `limits`, the training range, they are level.
    """

    column: int
    limits: Array
    knots: Array
    #: From 1, the column and its cubed distances from the knots, to the bends.
    mixing: Array

    @classmethod
    def learn(cls, column: int, values: Array, share: Array, most: int) -> "Spline":
        """With the `most` smoothest bends. `values` must have three distinct ones."""
        levels, level = np.unique(values, return_inverse=True)
        # Ties count for less, or a common value would take every knot.
        mass = np.sqrt(np.bincount(level, share))
        knots = np.unique(weighted_quantiles(levels, mass, np.linspace(0.01, 0.99, _KNOTS)))
        knots = knots if len(knots) > 2 else levels[[0, len(levels) // 2, -1]]
        knots = np.unique(blurred(knots, values)) if len(levels) > _KNOTS else knots
        contrasts = null_space(np.vstack([np.ones(len(knots)), knots]))
        energy, axes = np.linalg.eigh(
            contrasts.T @ np.abs(knots[:, None] - knots) ** 3 @ contrasts
        )
        bends = contrasts @ axes / np.sqrt(np.maximum(energy, 1e-8 * energy.max() + 1e-100))
        terms = _spline_terms(values, knots) * np.sqrt(share)[:, None]
        fitted = np.linalg.lstsq(terms[:, :2], terms[:, 2:] @ bends, rcond=None)[0]
        mixing = np.vstack([-fitted, bends])
        _, sds, axes = np.linalg.svd(terms @ mixing, full_matrices=False)
        return cls(
            column,
            blurred(levels[[0, -1]], values) + np.ptp(levels) * np.array([-0.5, 0.5]),
            knots,
            mixing @ axes[:most].T / max(np.linalg.norm(sds), 1e-8),
        )

    @property
    def size(self) -> int:
        return self.mixing.shape[1]

    def __call__(self, b: Array) -> Array:
        return _spline_terms(b[:, self.column].clip(*self.limits), self.knots) @ self.mixing


def _spline_terms(values: Array, knots: Array) -> Array:
    terms = np.empty((2 + len(knots), len(values)))
    distances = np.abs(values - knots[:, None])
    terms[0], terms[1], terms[2:] = 1, values, distances * distances * distances
    return terms.T


@dataclass(frozen=True)
class Bumps:
    """RBF bumps along one column, centred and mixed: the curves of files before format 4."""

    column: int
    knots: Array
    mean: Array
    mixing: Array

    @property
    def size(self) -> int:
        return len(self.knots)

    def __call__(self, b: Array) -> Array:
        return (
            np.exp(-0.5 * (b[:, [self.column]] - self.knots) ** 2) - self.mean
        ) @ self.mixing


@dataclass(frozen=True)
class Step:
    """A rise by 1 along one column, as sharp as the data place it; centred."""

    column: int
    knots: Array
    heights: Array
    size = 1

    def __call__(self, b: Array) -> Array:
        return np.interp(b[:, self.column], self.knots, self.heights)[:, None]


@dataclass(frozen=True)
class Combinations:
    """Weighted sums of some columns."""

    columns: Array
    #: (column, sum).
    axes: Array

    @classmethod
    def contrasts(cls, pairs: Array) -> "Combinations":
        """One column for each category of two levels. `pairs` is (category, level)."""
        return cls(pairs.ravel(), np.kron(np.eye(len(pairs)), [[-1], [1]]) / np.sqrt(2))

    @classmethod
    def principal(cls, z: Array, columns: Array, share: Array) -> "Combinations":
        """The leading principal components, each with unit variance."""
        some = z[:, columns] - share @ z[:, columns]
        _, sds, axes = np.linalg.svd(some * np.sqrt(share)[:, None], full_matrices=False)
        most = min(_MOST_COMPONENTS, max(len(z) // _ROWS_A_COMPONENT, 1))
        kept = np.flatnonzero(sds[:most] > 1e-6 * sds[0])
        return cls(columns, axes[kept].T / sds[kept])

    @property
    def size(self) -> int:
        return self.axes.shape[1]

    def __call__(self, b: Array) -> Array:
        return b[:, self.columns] @ self.axes


Derived = Spline | Bumps | Step | Combinations


def collinear_columns(z: Array, columns: Array, share: Array) -> Array:
    """Those of `columns` that form a spectrum, or any like run of near copies; usually none."""
    if len(columns) < _FEWEST_COLLINEAR:
        return columns[:0]
    some = (z[:, columns] - share @ z[:, columns]) * np.sqrt(share)[:, None]
    some /= np.maximum(np.linalg.norm(some, axis=0), 1e-300)
    correlation = np.abs(some.T @ some - np.eye(len(columns)))
    close = columns[correlation.max(axis=0) > _COLLINEAR]
    return close if len(close) >= max(_FEWEST_COLLINEAR, len(columns) / 2) else close[:0]
