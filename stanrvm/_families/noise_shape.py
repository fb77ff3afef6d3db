"""The shape of a noise that is not normal: a mixture of a few normals, with mean 0 and sd 1.

The weights are still fitted by least squares, which estimates a mean whatever the noise's
shape. A Student-t likelihood would estimate something nearer the mode, and lose a real tail.
The shape is then learnt from the leave-one-out residuals, and gives the quantiles, the density
and, under a transform, the mean.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from .._support.arrays import Array
from .quadrature_nodes import FEW, FINE

#: The log likelihood that each further normal must gain: one for each of its three parameters,
#: and the rest so that normal residuals get one about 1% of the time.
_COST = 7.0
_MOST_COMPONENTS = 4
#: Residuals whose Jarque-Bera statistic is under this could not gain that much.
_LEAST_JARQUE_BERA = 5.0
#: Steps of expectation-maximisation, and the bins of the residuals that they work on.
_STEPS, _BINS = 40, 100
#: Each variance is shrunk as if by one more residual of this square, so that none collapses.
_PRIOR_SQUARE = 0.25


@dataclass(frozen=True)
class NoiseShape:
    shares: tuple[float, ...]
    means: tuple[float, ...]
    sds: tuple[float, ...]

    def _standardised(self, errors: Array) -> Array:
        """The errors in each component's units, along a new last axis."""
        return (np.asarray(errors)[..., None] - self.means) / self.sds

    def log_density(self, errors: Array) -> Array:
        logs = np.log(np.divide(self.shares, self.sds)) - self._standardised(errors) ** 2 / 2
        return np.logaddexp.reduce(logs, axis=-1) - np.log(2 * np.pi) / 2

    def cdf(self, errors: Array) -> Array:
        return special.ndtr(self._standardised(errors)) @ self.shares

    def quantiles(self, levels: Array) -> Array:
        return np.interp(special.ndtri(levels), *self._by_normal_score)

    @cached_property
    def _by_normal_score(self) -> tuple[Array, Array]:
        """A table of the CDF's normal scores, in which the quantiles are nearly straight."""
        errors = np.sort((np.linspace(-6, 6, 601)[:, None] * self.sds + self.means).ravel())
        return special.ndtri(np.clip(self.cdf(errors), 1e-15, 1 - 1e-15)), errors

    @cached_property
    def quadrature(self) -> tuple[Array, Array]:
        """The nodes and weights of its Gaussian quadrature, by Golub and Welsch's method."""
        points = (FINE[0][:, None] * self.sds + self.means).ravel()
        roots = np.sqrt(np.outer(FINE[1], self.shares).ravel())
        powers = np.vander(points, len(FEW[0]), increasing=True)
        orthonormal = np.linalg.qr(roots[:, None] * powers)[0]
        nodes, vectors = np.linalg.eigh(orthonormal.T * points @ orthonormal)
        return nodes, vectors[0] ** 2

    def describe(self) -> str:
        nodes, weights = self.quadrature
        skewness, excess = weights @ nodes**3, weights @ nodes**4 - 3
        return (
            f"noise of a learnt shape (skewness {skewness:.1f}, excess kurtosis {excess:.1f})"
        )


def learn_shape(residuals: Array, weight: Array) -> tuple[NoiseShape | None, float]:
    """The best shape for some residuals, and what it adds to a normal's log evidence.

    The shape is None, and adds nothing, unless it pays for its components.
    """
    share = weight / weight.sum()
    errors = residuals - share @ residuals
    errors /= np.sqrt(share @ errors**2) + 1e-300
    statistic = weight.sum() / 6 * ((share @ errors**3) ** 2 + (share @ errors**4 - 3) ** 2 / 4)
    best, gain = NoiseShape((1.0,), (0.0,), (1.0,)), 0.0
    if not statistic > _LEAST_JARQUE_BERA or not errors.any():
        return None, gain
    of_normal, points = weight @ best.log_density(errors), _binned(errors, weight)
    for added in range(1, _MOST_COMPONENTS):
        tried = [_fitted(start, *points) for start in _splits(best)]
        gains = [
            weight @ shape.log_density(errors) - of_normal - added * _COST for shape in tried
        ]
        if max(gains) <= gain:
            break
        best, gain = tried[int(np.argmax(gains))], float(max(gains))
    return (best if gain else None), gain


def _binned(errors: Array, weight: Array) -> tuple[Array, Array]:
    """The mean error and the total weight of each bin that has any. Bins widen in the tails."""
    places = np.arcsinh(errors)
    bins = (_BINS * (places - places.min()) / np.ptp(places)).astype(np.intp)
    totals = np.bincount(bins, weight)
    return np.bincount(bins, weight * errors)[totals > 0] / totals[totals > 0], totals[
        totals > 0
    ]


def _splits(shape: NoiseShape) -> list[Array]:
    """Two starts, as (parameter, component), with the component that has most of the variance
    split: side by side, and into a narrow and a wide one."""
    table = np.array([shape.shares, shape.means, shape.sds])
    k = int(np.argmax(table[0] * table[2] ** 2))
    (share, mean, sd), rest = table[:, k], np.delete(table, k, axis=1)
    beside = [[share / 2] * 2, [mean - 0.8 * sd, mean + 0.8 * sd], [0.6 * sd] * 2]
    within = [[0.8 * share, 0.2 * share], [mean] * 2, [0.6 * sd, 1.9 * sd]]
    return [np.hstack([rest, beside]), np.hstack([rest, within])]


def _fitted(start: Array, points: Array, weight: Array) -> NoiseShape:
    """Run expectation-maximisation, and rescale the result to an sd of 1."""
    shares, means, sds = start
    for _ in range(_STEPS):
        logs = np.log(shares / sds) - ((points[:, None] - means) / sds) ** 2 / 2
        held = np.exp(logs - logs.max(axis=1, keepdims=True))
        held *= (weight / held.sum(axis=1))[:, None]
        totals = held.sum(axis=0) + 1e-12
        shares, means = totals / totals.sum(), points @ held / totals
        squares = (held * (points[:, None] - means) ** 2).sum(axis=0)
        sds = np.sqrt((squares + _PRIOR_SQUARE) / (totals + 1))
    unit = np.sqrt(shares @ (means**2 + sds**2))
    return NoiseShape(
        *(tuple(values.tolist()) for values in (shares, means / unit, sds / unit))
    )
