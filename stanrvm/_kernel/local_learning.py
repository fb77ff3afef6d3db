"""Learning a local kernel from what a smooth fit leaves unexplained.

A few inducing rows cannot see a short scale. So the widths maximise the likelihood of each
row's residual given those of its nearest neighbours (Vecchia, 1988; Wu, Pleiss and Cunningham,
2022), by Adam's steps on batches of rows. The centres are then k-means means, so none is a row.
"""

from dataclasses import dataclass, replace
from functools import partial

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
#: The mean log likelihood that neighbours must add to a row, over the last third of the steps.
#: Less would not show in a loss, and is about the noise of that mean.
_LEAST_GAIN = 0.005
#: The quantiles between which a number's rank is linear.
_QUANTILES = 33
#: Independent weights on a kernel's columns give a smoother prior than that kernel. Narrowing
#: the columns by this factor about makes up for it.
_NARROWING = 1.5
#: Centres go where the squared standardised residuals are large, within these limits. That
#: gains 1 to 5% on the long tables.
_LEAST_MISFIT, _MOST_MISFIT = 0.3, 6.0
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
    logs, gain = _fitted(inputs, owner, residuals)
    if not gain > _LEAST_GAIN:
        return None
    relevance = _NARROWING * np.exp(logs[2:])[owner]
    ranks = tuple(
        replace(r, values=r.values * k) for r, k in zip(ranks, relevance, strict=False)
    )
    misfit = np.clip(residuals.values**2 / residuals.variances, 0, _MOST_MISFIT)
    weight = residuals.importance * (_LEAST_MISFIT + misfit)
    means = _k_means(inputs * relevance, weight.sum(axis=1), centres)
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


def _fitted(inputs: Array, owner: Array, residuals: Residuals) -> tuple[Array, float]:
    """The logs of the sd, of a factor on the noise and of each owner's relevance;
    and the gain."""
    rng, share = np.random.default_rng(0), residuals.importance / residuals.importance.sum()
    sd = 0.3 * np.sqrt((share * residuals.variances).sum())
    relevance = np.sqrt(2 / max(inputs.var(axis=0).sum(), 1e-12))
    logs = np.log(np.r_[sd, 1, np.full(owner.max() + 1, relevance)])
    (mean, square), gains = np.zeros((2, len(logs))), []
    for number, step in enumerate(np.linspace(_FIRST_STEP, _LAST_STEP, _STEPS), 1):
        checkpoint()
        drawn = rng.choice(share.size, (2, _BATCH // 2), p=share.ravel())
        halves = [np.unravel_index(half, share.shape) for half in drawn]
        points = inputs * np.exp(logs[2:])[owner]
        of_batch = partial(neighbour_likelihood, points, residuals, *np.exp(2 * logs[:2]))
        gain, *slopes = np.mean(on_threads(lambda k: of_batch(halves[k]), 2), axis=0)  # noqa: B023
        gradient = np.r_[slopes[:2], np.bincount(owner, slopes[2:])]
        gains.append(gain)
        mean += (gradient - mean) * (1 - _MEMORIES[0]) / (1 - _MEMORIES[0] ** number)
        square += (gradient**2 - square) * (1 - _MEMORIES[1]) / (1 - _MEMORIES[1] ** number)
        logs += step * mean / (np.sqrt(square) + 1e-4)
    return logs, float(np.mean(gains[-_STEPS // 3 :]))


def neighbour_likelihood(
    points: Array, residuals: Residuals, variance: float, noise: float, batch: tuple[Array, ...]
) -> Array:
    """The mean log likelihood that its neighbours add to each (row, output) of a batch.

    After it come its derivatives in the logs of the kernel's sd, of the factor on the noise's
    sd, and of each input's relevance. `variance` and `noise` are the squares of the first two.
    """
    (rows, outputs), coarse = batch, points.astype(np.float32)
    squares = squared_distances(coarse[rows], coarse)
    squares[np.arange(len(rows)), rows] = np.inf
    # Each set has the row itself last.
    sets = np.column_stack([np.argpartition(squares, _NEIGHBOURS)[:, :_NEIGHBOURS], rows])
    values, stated = (
        v[sets, outputs[:, None]] for v in (residuals.values, residuals.variances)
    )
    near = points[sets] - points[rows, None]
    norms = np.einsum("sij,sij->si", near, near)
    squares = norms[:, :, None] + norms[:, None] - 2 * near @ near.transpose(0, 2, 1)
    distances = np.sqrt(np.maximum(squares, 1e-12))
    kernel = variance * np.exp(-distances)
    inverse = np.linalg.inv(kernel + noise * stated[:, :, None] * np.eye(sets.shape[1]))
    solved, last = np.einsum("sij,sj->si", inverse, values), inverse[:, -1]
    precision = last[:, -1]
    error = solved[:, -1] / precision
    alone = values[:, -1] ** 2 / stated[:, -1]
    gains = (np.log(precision * stated[:, -1]) - error**2 * precision + alone) / 2
    # The derivative in the covariance, from Rasmussen and Williams's equation 5.13.
    pull = error[:, None] * solved - (error**2 + 1 / precision)[:, None] * last / 2
    by_covariance = pull[:, :, None] * last[:, None]
    by_kernel = (by_covariance + by_covariance.transpose(0, 2, 1)) * kernel
    by_square = -by_kernel / distances * (distances > 1e-5)
    by_input = (by_square.sum(axis=2)[..., None] * near - by_square @ near) * near
    by_noise = 2 * noise * np.einsum("sii,si->", by_covariance, stated)
    slopes = np.r_[by_kernel.sum(), by_noise, by_input.sum(axis=(0, 1))]
    return np.r_[gains.sum(), slopes] / len(rows)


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
