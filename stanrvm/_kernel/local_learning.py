"""Learning a local kernel from what a smooth fit leaves unexplained.

A few inducing rows cannot see a short scale. So the widths maximise the likelihood of each
row's residual given those of its nearest neighbours (Vecchia, 1988; Wu, Pleiss and Cunningham,
2022), by Adam's steps on batches of rows. The centres are then k-means means, so none is a row.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from .._model.layout import FeatureLayout
from .._support.arrays import Array, row_chunks, squared_distances, weighted_quantiles
from .._support.disclosure import microaggregated, off_single_rows
from .._support.parallel import on_threads
from .._support.progress import checkpoint
from .._support.subsampling import weighted_sample
from .derived import LocalKernel, PiecewiseLinear

#: The centres cannot resolve more than the neighbours among this many rows show.
_MOST_ROWS = 20_000
#: The neighbours of a row, the rows of a batch, and the steps. Twice as many of any gain
#: little.
_NEIGHBOURS, _BATCH, _STEPS = 24, 250, 40
#: Adam's step in the logs of the hyperparameters, at first and at last; and its two memories.
_FIRST_STEP, _LAST_STEP, _MEMORIES = 0.15, 0.05, (0.7, 0.9)
#: Kriging must take this share off the residuals' squares, and so many standard errors. Less
#: would not show in a loss.
_LEAST_GAIN, _LEAST_ERRORS = 0.005, 2.0
#: The quantiles between which a number's rank is linear.
_QUANTILES = 33
#: Independent weights on a kernel's columns give a smoother prior than that kernel. Narrowing
#: the columns by this factor about makes up for it.
_NARROWING = 1.5
#: Centres go where kriging finds most, by the square of that over its mean, within these
#: limits.
_LEAST_NEED, _MOST_NEED = 0.3, 6.0
#: Lloyd's steps. The centres have then left the rows that they started at.
_LLOYD_STEPS = 4


@dataclass(frozen=True)
class Residuals:
    """Each row's site, less its cavity mean, as (row, output); with the variances of those."""

    values: Array
    variances: Array
    #: How much each tells the fit.
    importance: Array

    def take(self, rows: Array) -> "Residuals":
        return Residuals(self.values[rows], self.variances[rows], self.importance[rows])


def learn_local_kernel(
    z: Array, layout: FeatureLayout, residuals: Residuals, centres: int
) -> tuple[LocalKernel, float] | None:
    """A kernel with up to so many centres, and its sd; None if near rows' residuals are
    unrelated.

    `layout` is that of the scaled features z. A pooled category has no place, since its
    training values could tell the rows of a level apart by their responses.
    """
    at = weighted_sample(residuals.importance.sum(axis=1), _MOST_ROWS)[0]
    z, residuals = z[at], residuals.take(at)
    numbers = np.flatnonzero(~layout.indicator & ~layout.pooled & (np.ptp(z, axis=0) > 0))
    levels = np.flatnonzero(layout.indicator)
    if not len(numbers) + len(levels):
        return None
    ranks = tuple(_rank(int(j), z[:, j]) for j in numbers)
    kernel = LocalKernel(ranks, levels, np.ones(len(levels)), np.empty(0))
    # Each number has a width of its own, and a category's levels share one.
    owner = np.unique(np.r_[-1 - numbers, layout.term[levels]], return_inverse=True)[1]
    inputs = kernel.inputs(z)
    logs = _fitted(inputs, owner, residuals)
    if (weight := _need_of_centres(_Kriging.at(logs, inputs, owner, residuals))) is None:
        return None
    relevance = _NARROWING * np.exp(logs[2:])[owner]
    ranks = tuple(
        replace(r, values=r.values * k) for r, k in zip(ranks, relevance, strict=False)
    )
    means = _k_means(inputs * relevance, weight, centres)
    return LocalKernel(ranks, levels, relevance[len(ranks) :], means), float(np.exp(logs[0]))


def _rank(column: int, values: Array) -> PiecewiseLinear:
    """A number's rank, with unit variance. It goes on rising for one more range either way."""
    ordered, ones = np.sort(values), np.ones(len(values))
    knots = weighted_quantiles(values, ones, np.linspace(0, 1, _QUANTILES))
    knots = np.unique(off_single_rows(knots, values))
    ranks = sum(np.searchsorted(ordered, knots, side) for side in ("left", "right"))
    ranks = np.r_[-1, ranks / (2 * len(values)), 2] - 0.5
    knots = np.r_[knots[0] - np.ptp(values), knots, knots[-1] + np.ptp(values)]
    return PiecewiseLinear(column, knots, np.sqrt(12) * ranks[:, None], 0.0)


@dataclass(frozen=True)
class _Kriging:
    """Each residual's prediction from its nearest neighbours', at some hyperparameters."""

    points: Array
    residuals: Residuals
    #: The kernel's variance, and the factor on the residuals' own.
    variance: float
    noise: float

    @classmethod
    def at(cls, logs: Array, inputs: Array, owner: Array, residuals: Residuals) -> "_Kriging":
        """`logs` are of the sd, of a factor on the noise's sd, and of each owner's
        relevance."""
        variance, noise = np.exp(2 * logs[:2])
        return cls(inputs * np.exp(logs[2:])[owner], residuals, variance, noise)

    @cached_property
    def _coarse(self) -> Array:
        return self.points.astype(np.float32)

    def _solved(self, batch: Array) -> tuple[Array, ...]:
        """The algebra for some flat positions among the residuals.

        Each has a set of rows: its neighbours, and then its own.
        """
        checkpoint()
        residuals = self.residuals
        rows, outputs = np.unravel_index(batch, residuals.values.shape)
        squares = squared_distances(self._coarse[rows], self._coarse)
        squares[np.arange(len(rows)), rows] = np.inf
        sets = np.column_stack([np.argpartition(squares, _NEIGHBOURS)[:, :_NEIGHBOURS], rows])
        near = self.points[sets] - self.points[rows, None]
        norms = np.einsum("sij,sij->si", near, near)
        squares = norms[:, :, None] + norms[:, None] - 2 * near @ near.transpose(0, 2, 1)
        distances = np.sqrt(np.maximum(squares, 1e-12))
        noise = self.noise * residuals.variances[sets, outputs[:, None]]
        covariance = self.variance * np.exp(-distances) + noise[..., None] * np.eye(
            1 + _NEIGHBOURS
        )
        values = residuals.values[sets, outputs[:, None]]
        sides = np.stack(
            [values, np.arange(1 + _NEIGHBOURS) == _NEIGHBOURS + 0 * values], axis=2
        )
        solved, last = np.linalg.solve(covariance, sides).transpose(2, 0, 1)
        return near, distances, noise, solved, last

    def errors(self, batch: Array) -> Array:
        """Each residual less its prediction."""
        *_, solved, last = self._solved(batch)
        return solved[:, -1] / last[:, -1]

    def slopes(self, batch: Array) -> Array:
        """The derivatives of the mean log predictive density in the logs of the kernel's sd, of
        the factor on the noise's sd, and of each input's relevance."""
        near, distances, noise, solved, last = self._solved(batch)
        error, variance = solved[:, -1:] / last[:, -1:], 1 / last[:, -1:]
        # The derivative in the covariance, from Rasmussen and Williams's equation 5.13.
        half = (error * solved - (error**2 + variance) * last / 2)[:, :, None] * last[:, None]
        by_kernel = (half + half.transpose(0, 2, 1)) * self.variance * np.exp(-distances)
        by_square = -by_kernel / distances * (distances > 1e-5)
        by_input = (by_square.sum(axis=2)[..., None] * near - by_square @ near) * near
        by_noise = 2 * np.einsum("sii,si->", half, noise)
        return np.r_[by_kernel.sum(), by_noise, by_input.sum(axis=(0, 1))] / len(batch)


def _in_batches(work: Callable[[Array], Array], positions: Array) -> list[Array]:
    batches = np.array_split(positions, -(-2 * len(positions) // _BATCH))
    return on_threads(lambda number: work(batches[number]), len(batches))


def _fitted(inputs: Array, owner: Array, residuals: Residuals) -> Array:
    """The hyperparameters' logs, as `_Kriging.at` takes them."""
    rng, share = np.random.default_rng(0), residuals.importance / residuals.importance.sum()
    # By the harmonic mean, since a row that is far on its own side has a variance without
    # limit.
    sd = 0.3 / np.sqrt((share / residuals.variances).sum())
    relevance = np.sqrt(2 / max(inputs.var(axis=0).sum(), 1e-12))
    logs = np.log(np.r_[sd, 1, np.full(owner.max() + 1, relevance)])
    mean, square = np.zeros((2, len(logs)))
    for number, step in enumerate(np.linspace(_FIRST_STEP, _LAST_STEP, _STEPS), 1):
        batch = rng.choice(share.size, _BATCH, p=share.ravel())
        kriging = _Kriging.at(logs, inputs, owner, residuals)
        slopes = np.mean(_in_batches(kriging.slopes, batch), axis=0)
        gradient = np.r_[slopes[:2], np.bincount(owner, slopes[2:])]
        mean += (gradient - mean) * (1 - _MEMORIES[0]) / (1 - _MEMORIES[0] ** number)
        square += (gradient**2 - square) * (1 - _MEMORIES[1]) / (1 - _MEMORIES[1] ** number)
        logs += step * mean / (np.sqrt(square) + 1e-4)
    return logs


def _need_of_centres(kriging: _Kriging) -> Array | None:
    """How much each row needs a centre near it; None if kriging gains nothing.

    That goes by the prediction from its neighbours. A centre that was drawn to a row's own
    residual would fit noise, and the evidence would count that in its favour.
    """
    residuals = kriging.residuals
    at, probability = weighted_sample(residuals.importance.ravel(), len(residuals.values))
    values, variances = residuals.values.ravel()[at], residuals.variances.ravel()[at]
    errors = np.concatenate(_in_batches(kriging.errors, at))
    gains = (values**2 - errors**2) / variances
    least = max(
        _LEAST_GAIN * (values**2 / variances).sum(), _LEAST_ERRORS * np.linalg.norm(gains)
    )
    if not gains.sum() > least:
        return None
    found = (values - errors) ** 2 / variances
    need = np.zeros(residuals.values.size)
    need[at] = np.minimum(found / found.mean(), _MOST_NEED) / probability
    return (residuals.importance * (_LEAST_NEED + need.reshape(residuals.values.shape))).sum(
        axis=1
    )


def _k_means(points: Array, weight: Array, size: int) -> Array:
    """Up to `size` weighted means. One of a single row is moved towards its neighbours."""
    means, coarse = points[weighted_sample(weight, size)[0]], points.astype(np.float32)
    for _ in range(_LLOYD_STEPS):
        checkpoint()
        chunks, centres = row_chunks(len(points), len(means)), means.astype(np.float32)
        nearest = np.hstack(
            [squared_distances(coarse[c], centres).argmin(axis=1) for c in chunks]
        )
        _, cluster, members = np.unique(nearest, return_inverse=True, return_counts=True)
        share = weight / np.bincount(cluster, weight)[cluster]
        means = sparse.csr_array((share, (cluster, np.arange(len(points))))) @ points
    return np.where(members[:, None] > 1, means, microaggregated(means))
