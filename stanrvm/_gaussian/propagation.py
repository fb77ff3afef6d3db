"""Expectation propagation (Minka, 2001) at fixed prior precisions.

Each row's likelihood is replaced by a site exp(shift f - precision f^2 / 2). The
result matches the posterior's mean and spread. Laplace's method matches its mode,
which lies far from the mean when the classes are nearly separable.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack

from .._arrays import Array, row_chunks
from .._families import Bernoulli
from .._model import Likelihood

_DAMPING, _LEAST_DAMPING = 0.7, 0.3
_TOLERANCE = 0.02


@dataclass(frozen=True)
class Sites:
    """For each row, the site of one observation."""

    precision: Array
    shift: Array

    @classmethod
    def at_base_rate(cls, y: Array, count: Array) -> "Sites":
        rate = np.clip(count @ y / count.sum(), 1e-9, 1 - 1e-9)
        precision = np.full(len(y), rate * (1 - rate))
        return cls(precision, y - rate + precision * np.log(rate / (1 - rate)))

    def quadratic(self, likelihood: Likelihood) -> tuple[Array, Array]:
        """H and h in the approximate log likelihood h'w - w'Hw / 2."""
        phi, count = likelihood.phi, likelihood.count
        root = np.sqrt(count * self.precision)
        curvature = np.zeros((phi.shape[1], phi.shape[1]))
        for rows in row_chunks(*phi.shape):
            scaled = phi[rows] * root[rows, None]
            curvature += scaled.T @ scaled
        return curvature, phi.T @ (count * self.shift)


@dataclass(frozen=True)
class Normal:
    """The weights' approximate posterior; its covariance is root' root."""

    mean: Array
    root: Array
    #: The log integral of the sites against the prior, less terms that alpha and the
    #: basis do not change.
    log_mass: float

    @property
    def covariance(self) -> Array:
        return self.root.T @ self.root

    def marginals(self, phi: Array) -> tuple[Array, Array]:
        """The mean and variance of the linear predictor on each row."""
        variance = np.empty(len(phi))
        for rows in row_chunks(*phi.shape):
            spread = phi[rows] @ self.root.T
            variance[rows] = np.einsum("ij,ij->i", spread, spread)
        return phi @ self.mean, np.maximum(variance, 1e-12)


def inverse_root(matrix: Array) -> Array:
    """The inverse of a positive definite matrix's lower Cholesky factor."""
    return lapack.dtrtri(cholesky(matrix, lower=True, check_finite=False), lower=1)[0]


def condition(likelihood: Likelihood, alpha: Array | float, sites: Sites) -> Normal:
    """The prior times the sites."""
    curvature, pull = sites.quadratic(likelihood)
    precision, shift = likelihood.prior(alpha)
    # The last term keeps the sum positive definite when counts dwarf the prior.
    root = inverse_root(curvature + np.diag(precision + 1e-13 * np.trace(curvature)))
    whitened = root @ (pull + shift)
    log_mass = 0.5 * (whitened @ whitened + np.log(precision).sum())
    return Normal(root.T @ whitened, root, log_mass + np.log(np.diag(root)).sum())


def _cavities(likelihood: Likelihood, normal: Normal, sites: Sites) -> tuple[Array, Array]:
    """Each row's linear predictor with one observation of that row left out."""
    mean, variance = normal.marginals(likelihood.phi)
    share = np.minimum(likelihood.count, 1)
    left = 1 / np.maximum(1 / variance - share * sites.precision, 1e-8)
    return left * (mean / variance - share * sites.shift), left


def propagate(
    likelihood: Likelihood, alpha: Array | float, sites: Sites | None = None, sweeps: int = 20
) -> Sites:
    """Update all the sites together until they settle."""
    y, count = likelihood.y, likelihood.count
    sites = sites or Sites.at_base_rate(y, count)
    damping, before = _DAMPING, np.zeros(len(y))
    for _ in range(sweeps):
        normal = condition(likelihood, alpha, sites)
        mean, variance = _cavities(likelihood, normal, sites)
        _, score, curvature = Bernoulli.smoothed(y, mean, variance)
        precision = curvature / np.maximum(1 - curvature * variance, 1e-3)
        precision = np.clip(precision, 1e-10, 0.25)
        shift = score * (1 + precision * variance) + mean * precision
        step = count * (shift - sites.shift)
        # Many near-equal rows push the same way at once, overshoot, and swing back.
        if step @ before < -0.5 * before @ before < 0:
            damping = max(damping * 0.7, _LEAST_DAMPING)
        before, change = step, np.abs(step).sum() / (count @ np.abs(shift))
        sites = Sites(
            sites.precision + damping * (precision - sites.precision),
            sites.shift + damping * (shift - sites.shift),
        )
        if change < _TOLERANCE:
            break
    return sites


def log_evidence(likelihood: Likelihood, alpha: Array | float, sites: Sites) -> float:
    """The approximate log probability of the responses, the weights integrated out."""
    normal = condition(likelihood, alpha, sites)
    mean, variance = _cavities(likelihood, normal, sites)
    exact, _, _ = Bernoulli.smoothed(likelihood.y, mean, variance)
    widening = 1 + sites.precision * variance
    exponent = variance * sites.shift**2 + 2 * mean * sites.shift - sites.precision * mean**2
    of_site = 0.5 * (exponent / widening - np.log(widening))
    fixed = (likelihood.intercept_mean / likelihood.intercept_sd) ** 2
    return normal.log_mass - 0.5 * fixed.sum() + likelihood.count @ (exact - of_site)
