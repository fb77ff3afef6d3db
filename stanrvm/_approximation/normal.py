"""The normal posterior of the weights that a set of sites gives."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, cholesky, lapack

from .._families.sites import Sites
from .._model.problem import Problem
from .._support.arrays import Array, row_chunks
from .._support.parallel import on_threads_if_large
from .._support.progress import checkpoint

#: Rows whose curvature is this small a share both of the mean and of 1 change nothing.
_NEGLIGIBLE = 1e-5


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

    def marginals(self, problem: Problem) -> tuple[Array, Array]:
        """The mean and variance of each site's margin."""
        phi, outputs = problem.phi, problem.family.outputs
        if outputs == 1:
            return phi @ self.mean, _variances(phi, self.root)
        f, variance = phi @ self.mean.reshape(-1, outputs), np.ones((len(phi), outputs))
        blocks = self.covariance.reshape(phi.shape[1], outputs, phi.shape[1], outputs)

        def fill(other: int) -> None:
            for own, rows in _classes_except(problem, other):
                across, part = blocks[:, own] - blocks[:, other], phi[rows]
                spread = across[..., own] - across[..., other]
                variance[rows, other] = np.einsum("ij,ij->i", part @ spread, part)

        on_threads_if_large(fill, outputs, phi.size)
        own_f = np.take_along_axis(f, problem.y.astype(np.intp)[:, None], 1)
        return own_f - f, np.maximum(variance, 1e-12)


def _variances(phi: Array, root: Array) -> Array:
    variance, lower = np.empty(len(phi)), np.asfortranarray(root)
    for rows in row_chunks(*phi.shape):
        spread = blas.dtrmm(1.0, lower, phi[rows].T, lower=1)
        variance[rows] = np.einsum("ij,ij->j", spread, spread)
    return np.maximum(variance, 1e-14)


def _classes_except(problem: Problem, other: int) -> Iterator[tuple[int, Array]]:
    """Each class but `other`, with its rows in pieces of bounded size."""
    for own in range(problem.family.outputs):
        rows = np.flatnonzero(problem.y == own) if own != other else np.arange(0)
        for part in row_chunks(len(rows), problem.phi.shape[1]):
            yield own, rows[part]


def _weighted_square(phi: Array, weight: Array, rows: Array | None = None) -> Array:
    """phi' diag(weight) phi, or that of phi's `rows`, which then have a weight each."""
    used = np.flatnonzero(weight > _NEGLIGIBLE * min(weight.mean(), 1))
    at = used if rows is None else rows[used]
    total = np.zeros((phi.shape[1], phi.shape[1]))
    for part in row_chunks(len(used), phi.shape[1]):
        checkpoint()
        scaled = phi[at[part]]
        scaled *= np.sqrt(weight[used[part]])[:, None]
        total += scaled.T @ scaled
    return total


def quadratic(problem: Problem, sites: Sites) -> tuple[Array, Array]:
    """H and h in the approximate log likelihood h'w - w'Hw / 2."""
    phi, count, outputs = problem.phi, problem.count, problem.family.outputs
    if outputs == 1:
        return _weighted_square(phi, count * sites.precision), phi.T @ (count * sites.shift)

    def against(other: int) -> Array:
        squares = np.zeros((outputs, phi.shape[1], phi.shape[1]))
        for own, rows in _classes_except(problem, other):
            squares[own] += _weighted_square(
                phi, count[rows] * sites.precision[rows, other], rows
            )
        return squares

    pairs = np.array(on_threads_if_large(against, outputs, phi.size))
    pairs = -(pairs + pairs.transpose(1, 0, 2, 3))
    pairs[np.diag_indices(outputs)] = -pairs.sum(axis=0)
    blocks = pairs.transpose(2, 0, 3, 1)
    pull = -count[:, None] * sites.shift
    pull[np.arange(len(phi)), problem.y.astype(np.intp)] -= pull.sum(axis=1)
    return blocks.reshape(problem.size, -1), (phi.T @ pull).ravel()


def inverse_root(matrix: Array) -> Array:
    """The inverse of a positive definite matrix's lower Cholesky factor."""
    if not len(matrix):
        return np.empty((0, 0))
    return lapack.dtrtri(cholesky(matrix, lower=True, check_finite=False), lower=1)[0]


def condition(problem: Problem, alpha: Array | float, sites: Sites) -> Normal:
    """The prior times the sites."""
    curvature, pull = quadratic(problem, sites)
    precision, shift = problem.prior(alpha)
    # The last term keeps the sum positive definite when counts dwarf the prior.
    curvature.flat[:: len(curvature) + 1] += precision + 1e-13 * np.trace(curvature)
    root = inverse_root(curvature)
    whitened = root @ (pull + shift)
    log_mass = 0.5 * (whitened @ whitened + np.log(precision).sum())
    return Normal(root.T @ whitened, root, log_mass + np.log(np.diag(root)).sum())
