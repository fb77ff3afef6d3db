"""The normal posterior of the weights that a set of sites gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from operator import iadd

import numpy as np
from scipy.linalg import blas, cholesky, lapack

from .._families.sites import Sites
from .._model.problem import Problem
from .._support.arrays import Array, row_chunks
from .._support.parallel import on_threads_if_large, over_rows
from .._support.progress import checkpoint
from .group_precision import GroupPrecision

#: Rows whose curvature is this small a share both of the mean and of 1 change nothing.
_NEGLIGIBLE = 1e-5
#: The rows of a triangular matrix that are taken at a time: enough for BLAS's full speed.
_BAND = 96


class Integrated:
    """The group effects, integrated out. Given w their mean is centre - slope w."""

    def __init__(self, problem: Problem, sites: Sites) -> None:
        groups = problem.groups
        assert groups is not None
        weight, sd = problem.count * sites.precision, groups.sd_or_start(sites.group_sd)
        self.precision = GroupPrecision(groups, weight, sd)
        pull = groups.Z.T @ (problem.count * sites.shift)
        solved = self.precision.solve(np.c_[pull, self.precision.gather @ problem.phi])
        self.centre, self.slope = solved[:, 0], solved[:, 1:]
        #: Each column, less what the effects take up of it.
        self.phi = problem.phi - groups.Z @ self.slope
        self.log_mass = float(pull @ self.centre) / 2 + self.precision.log_volume

    def mean(self, w: Array) -> Array:
        """The conditional mean of the effects, for weights along a last axis."""
        return self.centre - w @ self.slope.T


@dataclass(frozen=True)
class Normal:
    """The weights' approximate posterior; its covariance is root' root."""

    mean: Array
    root: Array
    #: The log integral of the sites against the prior, less terms that alpha and the
    #: basis do not change.
    log_mass: float
    groups: Integrated | None = None

    @property
    def covariance(self) -> Array:
        return self.root.T @ self.root

    @cached_property
    def effects_determined(self) -> Array:
        """The degrees of freedom of each group effect."""
        assert self.groups is not None
        return self.groups.precision.determined(_variances(self.groups.slope, self.root))

    def next_group_sd(self) -> Array | None:
        if (groups := self.groups) is None:
            return None
        return groups.precision.next_sd(groups.mean(self.mean), self.effects_determined)

    def log_group_sd_errors(self) -> Array:
        """The approximate posterior sd of the log of each term's sd."""
        if (groups := self.groups) is None:
            return np.empty(0)
        effects = groups.mean(self.mean)
        return groups.precision.log_sd_precision(effects, self.effects_determined) ** -0.5

    def fitted(self, problem: Problem) -> Array:
        """The mean of each linear predictor, less its offset, for one output."""
        if groups := self.groups:
            return groups.phi @ self.mean + groups.precision.groups.Z @ groups.centre
        return problem.phi @ self.mean

    def marginals(self, problem: Problem) -> tuple[Array, Array]:
        """The mean and variance of each site's margin."""
        phi, outputs = problem.phi, problem.family.outputs
        if groups := self.groups:
            variance = _variances(groups.phi, self.root) + groups.precision.row_variance()
            return self.fitted(problem), variance
        if outputs == 1:
            return self.fitted(problem), _variances(phi, self.root)
        f, variance = phi @ self.mean.reshape(-1, outputs), np.ones((len(phi), outputs))
        blocks = self.covariance.reshape(phi.shape[1], outputs, phi.shape[1], outputs)

        def fill(other: int) -> None:
            for true_class, rows in _classes_except(problem, other):
                across, part = blocks[:, true_class] - blocks[:, other], phi[rows]
                spread = across[..., true_class] - across[..., other]
                variance[rows, other] = np.einsum("ij,ij->i", part @ spread, part)

        on_threads_if_large(fill, outputs, phi.size)
        true_f = np.take_along_axis(f, problem.y.astype(np.intp)[:, None], 1)
        return true_f - f, np.maximum(variance, 1e-12)


def _variances(phi: Array, root: Array) -> Array:
    """The diagonal of phi root' root phi', for a lower triangular `root`.

    SciPy's triangular product would hold the interpreter's lock, so NumPy's works on bands.
    """
    size = len(root)

    def of_part(part: slice) -> Array:
        rows, variance = phi[part], np.zeros(part.stop - part.start)
        for chunk, start in product(row_chunks(len(rows), _BAND), range(0, size, _BAND)):
            band = root[start : start + _BAND, : start + _BAND]
            spread = rows[chunk, : start + _BAND] @ band.T
            variance[chunk] += np.einsum("ij,ij->i", spread, spread)
        return variance

    return np.maximum(np.concatenate(over_rows(of_part, len(phi), size, size)), 1e-14)


def _classes_except(problem: Problem, other: int) -> Iterator[tuple[int, Array]]:
    """Each class but `other`, with its rows in pieces of bounded size."""
    for true_class in range(problem.family.outputs):
        rows = np.flatnonzero(problem.y == true_class) if true_class != other else np.arange(0)
        for part in row_chunks(len(rows), problem.phi.shape[1]):
            yield true_class, rows[part]


def _weighted_square(phi: Array, weight: Array, rows: Array | None = None) -> Array:
    """phi' diag(weight) phi, or that of phi's `rows`, which then have a weight each."""
    used = np.flatnonzero(weight > _NEGLIGIBLE * min(weight.mean(), 1))
    at = used if rows is None else rows[used]
    roots, size = np.sqrt(weight[used]), phi.shape[1]

    def of_chunk(part: slice, chunk: slice) -> Array:
        checkpoint()
        scaled = phi[at[part][chunk]]
        scaled *= roots[part][chunk, None]
        return scaled.T @ scaled

    def of_part(part: slice) -> Array:
        # A chunk of fewer rows than columns would spend its time on adding to the total.
        chunks = row_chunks(max(part.stop - part.start, 1), min(size, 2 * _BAND))
        return reduce(iadd, (of_chunk(part, chunk) for chunk in chunks))

    return reduce(iadd, over_rows(of_part, len(used), size, size))


def _quadratic(
    problem: Problem, sites: Sites, groups: Integrated | None
) -> tuple[Array, Array]:
    phi, count, outputs = problem.phi, problem.count, problem.family.outputs
    if groups:
        curvature = _weighted_square(groups.phi, count * sites.precision)
        curvature += (groups.slope.T * groups.precision.prior) @ groups.slope
        return curvature, groups.phi.T @ (count * sites.shift)
    if outputs == 1:
        return _weighted_square(phi, count * sites.precision), phi.T @ (count * sites.shift)

    def against(other: int) -> Array:
        squares = np.zeros((outputs, phi.shape[1], phi.shape[1]))
        for true_class, rows in _classes_except(problem, other):
            squares[true_class] += _weighted_square(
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


class SiteLikelihood:
    """The quadratic log likelihood of the weights that some sites give, ready for any prior."""

    def __init__(self, problem: Problem, sites: Sites) -> None:
        self.problem, self.sites = problem, sites

    @cached_property
    def groups(self) -> Integrated | None:
        return Integrated(self.problem, self.sites) if self.problem.groups else None

    @cached_property
    def quadratic(self) -> tuple[Array, Array]:
        """H and h in the approximate log likelihood h'w - w'Hw / 2."""
        return _quadratic(self.problem, self.sites, self.groups)

    def _factorised(self, alpha: Array | float) -> tuple[Array, Array, float]:
        """The posterior precision's Cholesky factor, the mean whitened by it, and
        the log mass."""
        (curvature, pull), (precision, shift) = self.quadratic, self.problem.prior(alpha)
        # The last term keeps the sum positive definite when counts dwarf the prior.
        total = curvature.copy()
        total.flat[:: len(total) + 1] += precision + 1e-13 * np.trace(curvature)
        # The transpose is the same matrix, in the order that LAPACK takes without a copy.
        lower = cholesky(total.T, lower=True, overwrite_a=True, check_finite=False)
        whitened = blas.dtrsv(lower, pull + shift, lower=1)
        log_mass = 0.5 * (whitened @ whitened + np.log(precision).sum())
        log_mass += (self.groups.log_mass if self.groups else 0) - np.log(np.diag(lower)).sum()
        return lower, whitened, log_mass

    def log_mass(self, alpha: Array | float) -> float:
        return self._factorised(alpha)[2]

    def posterior(self, alpha: Array | float) -> Normal:
        lower, whitened, log_mass = self._factorised(alpha)
        root = lapack.dtrtri(lower, lower=1, overwrite_c=1)[0]
        return Normal(root.T @ whitened, root, log_mass, self.groups)


def condition(problem: Problem, alpha: Array | float, sites: Sites) -> Normal:
    """The normal posterior of the weights: their prior times the sites."""
    return SiteLikelihood(problem, sites).posterior(alpha)
