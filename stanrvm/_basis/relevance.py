"""Learning the default kernel's amplitude, relevances and scales by their evidence.

Each is log-normal about a value that is the same for all data, so that a few events
cannot drive them far. Rounds of expectation propagation alternate with a few
quasi-Newton steps; with the sites held fixed, the evidence has a closed-form gradient.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from .._arrays import Array
from .._gaussian.propagation import Sites, condition, inverse_root, propagate
from .._model import Likelihood
from . import centres
from .composite import Composite, Curve, additive, mixture

#: The log amplitude, log inverse width, log scale of the lines and of the curves.
_SHARED_MEAN = np.array([1.0, 0.0, 0.0, -0.5])
_SHARED_SD = np.array([1.5, 1.0, 1.5, 1.5])
#: How far a term's own log relevance, or log scale, strays from the shared one.
_TERM_SD = 0.5
_CENTRES = 100
_ROUNDS = 4
_STEPS = 6
_JITTER = 1e-5


@dataclass(frozen=True)
class _Space:
    """Kernels as points u with a standard normal prior: 4 shared values, 3 a term."""

    term: Array
    curves: tuple[Curve, ...]
    total_variance: float

    @property
    def terms(self) -> int:
        return int(self.term.max()) + 1

    @property
    def sd(self) -> Array:
        return np.concatenate([_SHARED_SD, np.full(3 * self.terms, _TERM_SD)])

    @property
    def group(self) -> Array:
        """For each column of b, its term; a curve's is counted on from the last line."""
        bumps = (np.full(len(c.knots), self.term[c.column]) for c in self.curves)
        return np.concatenate([self.term, *(self.terms + owner for owner in bumps)])

    def kernel(self, u: Array) -> Composite:
        logs = self.sd * u
        amplitude, width, line, curve = np.exp(_SHARED_MEAN + logs[:4])
        relevance, lines, curves = np.exp(logs[4:]).reshape(3, -1)
        spread = np.sqrt(self.total_variance)
        scales = np.r_[line * lines / spread, curve * curves / np.sqrt(self.terms)]
        relevance = width * relevance[self.term] / (np.sqrt(2) * spread)
        return Composite(amplitude, relevance, self.curves, scales[self.group])

    def gradient(self, amplitude: float, relevance: Array, scales: Array) -> Array:
        """From derivatives in the logs of a kernel's fields to those in u."""
        by_term = np.bincount(self.term, relevance, self.terms)
        by_group = np.bincount(self.group, scales, 2 * self.terms)
        shared = [amplitude, by_term.sum(), *by_group.reshape(2, -1).sum(axis=1)]
        return self.sd * np.concatenate([shared, by_term, by_group])


class Search:
    """The evidence of a kernel, with its joint part reduced to some centres."""

    def __init__(self, z: Array, y: Array, count: Array, term: Array, numeric: Array):
        share = count / count.sum()
        curves = tuple(
            Curve.learn(int(j), z[:, j], share)
            for j in np.flatnonzero(numeric)
            if len(np.unique(z[:, j])) > 2
        )
        variance = (share @ (z - share @ z) ** 2).sum()
        self.space = _Space(np.unique(term, return_inverse=True)[1], curves, variance)
        self.z, self.y, self.count = z, y, count
        self.b = additive(z, curves)
        self.sites = Sites.at_base_rate(y, count)
        self.centres = np.arange(0)

    def place_centres(self, u: Array, importance: Array) -> None:
        rows = self.z * self.space.kernel(u).relevance
        ones = np.ones(len(rows))
        self.centres = centres.pivots(mixture, rows, ones, importance, _CENTRES)

    def _parts(self, kernel: Composite) -> tuple[Likelihood, Array, Array, Array]:
        rows = self.z * kernel.relevance
        cross = mixture(rows, rows[self.centres])
        root = inverse_root(cross[self.centres] + _JITTER * np.eye(len(self.centres)))
        joint = cross @ (kernel.amplitude * root.T)
        phi = np.hstack([np.ones((len(rows), 1)), self.b * kernel.scales, joint])
        return Likelihood.with_intercept(phi, self.y, self.count), rows, cross, root

    def update_sites(self, u: Array, sweeps: int) -> None:
        likelihood = self._parts(self.space.kernel(u))[0]
        self.sites = propagate(likelihood, 1.0, self.sites, sweeps)

    def loss(self, u: Array) -> tuple[float, Array]:
        """Minus the log posterior of u, with its gradient."""
        kernel = self.space.kernel(u)
        likelihood, rows, cross, root = self._parts(kernel)
        normal = condition(likelihood, 1.0, self.sites)
        phi, mean, covariance = likelihood.phi, normal.mean, normal.covariance
        joint = slice(1 + self.b.shape[1], None)
        precision = self.count * self.sites.precision
        residual = self.count * self.sites.shift - precision * (phi @ mean)
        # The derivative in a column's log scale is its weight's E[w^2] - 1.
        excess = np.outer(mean, mean) + covariance - np.eye(len(mean))
        by_cross = np.outer(residual, mean[joint] @ root)
        by_cross -= precision[:, None] * (phi @ (covariance[:, joint] @ root))
        by_cross *= kernel.amplitude
        by_cross[self.centres] -= 0.5 * root.T @ excess[joint, joint] @ root
        by_distance = -by_cross * cross**2
        at = rows[self.centres]
        by_relevance = 2 * (
            by_distance.sum(axis=1) @ rows**2
            + by_distance.sum(axis=0) @ at**2
            - 2 * ((by_distance @ at) * rows).sum(axis=0)
        )
        by_column = np.diag(excess)
        gradient = self.space.gradient(
            by_column[joint].sum(), by_relevance, by_column[1 : joint.start]
        )
        return float(u @ u) / 2 - normal.log_mass, u - gradient


def learn(
    z: Array, y: Array, count: Array, term: Array, numeric: Array
) -> tuple[Composite, Sites]:
    """The most probable kernel for scaled rows `z`, and the rows' sites under it."""
    search = Search(z, y, count, term, numeric)
    u = np.zeros(len(search.space.sd))
    search.place_centres(u, centres.by_class(y, count))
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
            search.place_centres(u, centres.by_curvature(search.sites.precision, count))
        search.update_sites(u, 4)
    return search.space.kernel(u), search.sites
