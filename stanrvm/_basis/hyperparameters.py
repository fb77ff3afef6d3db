"""The default kernel's hyperparameters, by automatic relevance determination (ARD).

The amplitude, relevances (inverse widths) and scales maximise the EP evidence times their
prior. Each is log-normal about a value that is the same for all data, so that a few events
cannot drive them far. Rounds of site updates alternate with a few quasi-Newton steps;
with the sites held fixed, the evidence has a closed-form gradient. Many classes share one
kernel, by the sum of each one's evidence against the rest.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from .._approximation.expectation_propagation import propagate
from .._approximation.normal import condition, inverse_root
from .._families.family import Family
from .._families.sites import Sites
from .._model.blocks import Basis
from .._model.rows import Rows
from .._support.arrays import Array, squared_distances
from .._support.subsampling import by_class, by_curvature
from . import pivoting
from .default_kernel import Curve, DefaultKernel, additive, mixture
from .fixed_blocks import fixed_blocks

#: The log amplitude, log inverse width, log scale of the lines and of the curves.
_SHARED_MEAN = np.array([1.5, -0.5, 0.5, -0.5])
_SHARED_SD = np.array([1.5, 1.0, 1.5, 1.5])
#: How far a term's log relevance or log scale strays from the shared one, and a level's from
#: its term's. A category's levels of low relevance all but merge.
_OWN_SD = 0.5
#: Above 5 levels, each level's prior variance is multiplied by 5 / levels. Left free, many
#: levels fit the noise.
_FREE_LEVELS = 5
_CENTRES = 100
#: Past this many numeric features there are no curves, whose cost grows as their square.
_MOST_CURVES = 64
_ROUNDS = 4
_STEPS = 6
_JITTER = 1e-5


def _gaussian(a: Array, b: Array) -> Array:
    return np.exp(-squared_distances(a, b))


@dataclass(frozen=True)
class _Space:
    """Kernels as points u with a standard normal prior: 4 shared, 3 a term, 2 a level."""

    term: Array
    #: The columns that mark a level of a category.
    levels: Array
    curves: tuple[Curve, ...]
    total_variance: float
    has_lines: bool

    @cached_property
    def terms(self) -> int:
        return int(self.term.max()) + 1

    @cached_property
    def sd(self) -> Array:
        siblings = np.bincount(self.term)[self.term[self.levels]]
        level = _OWN_SD * np.sqrt(np.minimum(_FREE_LEVELS / siblings, 1))
        return np.concatenate([_SHARED_SD, np.full(3 * self.terms, _OWN_SD), level, level])

    @cached_property
    def group(self) -> Array:
        """For each column of b, its term; a curve's is counted on from the last line."""
        bumps = (np.full(len(c.knots), self.term[c.column]) for c in self.curves)
        lines = self.term if self.has_lines else self.term[:0]
        return np.concatenate([lines, *(self.terms + owner for owner in bumps)])

    def kernel(self, u: Array) -> DefaultKernel:
        shared, by_term, by_level = np.split(self.sd * u, [4, 4 + 3 * self.terms])
        amplitude, width, line, curve = np.exp(_SHARED_MEAN + shared)
        relevance, lines, curves = np.exp(by_term).reshape(3, -1)
        spread = np.sqrt(self.total_variance)
        scales = np.r_[line * lines / spread, curve * curves / np.sqrt(self.terms)]
        relevance = width * relevance[self.term] / (np.sqrt(2) * spread)
        scales = scales[self.group]
        level_relevance, level_lines = np.exp(by_level).reshape(2, -1)
        relevance[self.levels] *= level_relevance
        scales[self.levels] *= level_lines
        return DefaultKernel(amplitude, relevance, self.curves, scales)

    def gradient(self, amplitude: float, relevance: Array, scales: Array) -> Array:
        """From derivatives in the logs of a kernel's fields to those in u."""
        by_term = np.bincount(self.term, relevance, self.terms)
        by_group = np.bincount(self.group, scales, 2 * self.terms)
        shared = [amplitude, by_term.sum(), *by_group.reshape(2, -1).sum(axis=1)]
        by_level = relevance[self.levels], scales[self.levels]
        return self.sd * np.concatenate([shared, by_term, by_group, *by_level])


class Search:
    """The evidence of a kernel, with its joint part reduced to some centres.

    `numeric` marks the columns that may have curves. With None the kernel is
    exp(-d^2) alone, and only its relevances mean anything.
    """

    def __init__(
        self, z: Array, rows: Rows, family: Family, term: Array, numeric: Array | None
    ) -> None:
        self.z, self.count, self.plain = z, rows.weight, numeric is None
        share = self.count / self.count.sum()
        curved = [] if numeric is None else np.flatnonzero(numeric).tolist()
        curved = [j for j in curved if len(np.unique(z[:, j])) > 2]
        curves = tuple(
            Curve.learn(j, z[:, j], share) for j in curved if len(curved) <= _MOST_CURVES
        )
        variance = (share @ (z - share @ z) ** 2).sum()
        owners = np.unique(term, return_inverse=True)[1]
        levels = np.arange(0) if numeric is None else np.flatnonzero(~numeric)
        self.space = _Space(owners, levels, curves, variance, not self.plain)
        self.b = z[:, :0] if self.plain else additive(z, curves)
        self.joint = _gaussian if self.plain else mixture
        self.strata = family.strata(rows.y)
        #: Each output's problem on the fixed blocks alone, before any kernel column.
        self.models = Basis(fixed_blocks(rows, family)).problem(rows, family).separated()
        self.fixed = self.models[0].phi
        self.sites: list[Sites] = [model.site_rule().first() for model in self.models]
        self.centres = np.arange(0)

    @property
    def precision(self) -> Array:
        """Each row's EP site precision, summed over the outputs."""
        return np.sum([sites.precision for sites in self.sites], axis=0)

    def place_centres(self, u: Array, importance: Array) -> None:
        rows = self.z * self.space.kernel(u).relevance
        self.centres = pivoting.pivots(
            self.joint, rows, np.ones(len(rows)), importance, _CENTRES
        )

    def _parts(self, kernel: DefaultKernel) -> tuple[Array, Array, Array, Array]:
        rows = self.z * kernel.relevance
        cross = self.joint(rows, rows[self.centres])
        root = inverse_root(cross[self.centres] + _JITTER * np.eye(len(self.centres)))
        joint = cross @ (kernel.amplitude * root.T)
        phi = np.hstack([self.fixed, self.b * kernel.scales, joint])
        return phi, rows, cross, root

    def update_sites(self, u: Array, sweeps: int) -> None:
        phi = self._parts(self.space.kernel(u))[0]
        self.sites = [
            propagate(replace(model, phi=phi), 1.0, sites, sweeps)
            for model, sites in zip(self.models, self.sites, strict=True)
        ]

    def loss(self, u: Array) -> tuple[float, Array]:
        """Minus the log posterior of u, with its gradient."""
        kernel = self.space.kernel(u)
        phi, rows, cross, root = self._parts(kernel)
        joint = slice(self.fixed.shape[1] + self.b.shape[1], None)
        log_mass, by_cross = 0.0, np.zeros_like(cross)
        excess = np.zeros((phi.shape[1], phi.shape[1]))
        for model, sites in zip(self.models, self.sites, strict=True):
            normal = condition(replace(model, phi=phi), 1.0, sites)
            mean, covariance = normal.mean, normal.covariance
            precision = self.count * sites.precision
            residual = self.count * sites.shift - precision * (phi @ mean)
            log_mass += normal.log_mass
            # The derivative in a column's log scale is its weight's E[w^2] - 1.
            excess += np.outer(mean, mean) + covariance - np.eye(len(mean))
            by_cross += np.outer(residual, mean[joint] @ root)
            by_cross -= precision[:, None] * (phi @ (covariance[:, joint] @ root))
        by_cross *= kernel.amplitude
        by_cross[self.centres] -= 0.5 * root.T @ excess[joint, joint] @ root
        by_distance = -by_cross * (cross if self.plain else cross**2)
        at = rows[self.centres]
        by_relevance = 2 * (
            by_distance.sum(axis=1) @ rows**2
            + by_distance.sum(axis=0) @ at**2
            - 2 * ((by_distance @ at) * rows).sum(axis=0)
        )
        by_column = np.diag(excess)
        gradient = self.space.gradient(
            by_column[joint].sum(), by_relevance, by_column[self.fixed.shape[1] : joint.start]
        )
        return float(u @ u) / 2 - log_mass, u - gradient


def learn(search: Search) -> tuple[DefaultKernel, Array]:
    """The most probable kernel, and each row's site precision under it."""
    u = np.zeros(len(search.space.sd))
    search.place_centres(u, by_class(search.strata, search.count))
    search.update_sites(u, 8)
    for turn in range(_ROUNDS):
        u = minimize(
            search.loss,
            u,
            jac=True,
            method="L-BFGS-B",
            bounds=[(-4, 4)] * len(u),
            options={"maxiter": _STEPS},
        ).x
        if turn % 2 == 0:
            search.place_centres(u, by_curvature(search.precision, search.count))
        search.update_sites(u, 4)
    return search.space.kernel(u), search.precision
