"""The interaction part's amplitude and relevances (inverse widths), by their evidence.

Each is log-normal about a value that is the same for all data, so that a few events cannot
drive it far. With the sites and the additive part held fixed, the evidence has a closed-form
gradient. The kernel is reduced to some inducing rows, as in Nystrom's approximation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.optimize import minimize

from .._approximation.normal import inverse_root
from .._support.arrays import Array, squared_distances
from .._support.progress import checkpoint
from .default_kernel import mixture
from .latent import LatentPosterior
from .pivoting import pivoted_cholesky

#: The prior mean and sd of the log amplitude. Its median, 4.5, is large because a wide kernel
#: is nearly constant over the data, and only its variation counts.
_LOG_AMPLITUDE_MEAN, _LOG_AMPLITUDE_SD = 1.5, 1.5
#: Those of the log inverse width that all terms share, in units of one over the root mean
#: squared distance between rows. At its median the kernel falls by a quarter over that
#: distance.
_LOG_RELEVANCE_MEAN, _LOG_RELEVANCE_SD = -0.5, 1.0
#: The prior sd of a term's log relevance about the shared one, and of a level's about its
#: term's. Freer relevances, at their mode, predicted no better on real tables.
_OWN_SD = 0.5
#: A category's levels share the prior variance of this many. Left free, many levels fit noise.
_FREE_LEVELS = 5
#: Enough rows to tell the widths, at a cost like that of the additive part's columns.
_INDUCING_ROWS = 120
#: Added to the kernel's diagonal at the inducing rows, which a wide kernel leaves singular.
_JITTER = 1e-5
#: Quasi-Newton steps at a time. More are wasted, since the sites then change the objective.
_STEPS = 6
#: In prior sds. It keeps a line search from widths at which the kernel is all rounding error.
_FURTHEST = 5.0

#: A kernel of unit amplitude and width, between two sets of rows.
Profile = Callable[[Array, Array], Array]


def gaussian(a: Array, b: Array) -> Array:
    return np.exp(-squared_distances(a, b))


def relevance_derivatives(rows: Array, centres: Array, weighted: Array) -> Array:
    """The derivative of a sum of `mixture`'s columns in each log relevance, as (row, input).

    `weighted` is (row, centre): the square of each column, times its weight.
    """
    moments = weighted @ np.hstack([centres, centres**2])
    first, second = np.hsplit(moments, 2)
    return -2 * (rows * (weighted.sum(axis=1)[:, None] * rows - 2 * first) + second)


@dataclass(frozen=True)
class InteractionPrior:
    """The hyperparameters as a function of a standard normal vector u.

    u holds the log amplitude, the shared log relevance, then each term's deviation from that,
    and then each level's deviation from its term. All are in prior sds.
    """

    #: For each input: its term, numbered from 0.
    term: Array
    #: The sum of the inputs' variances.
    variance: float
    #: The inputs that mark a level of a category.
    levels: Array

    @classmethod
    def of(cls, owner: Array, variance: Array, levels: Array) -> "InteractionPrior":
        """Inputs with the same owner are one term."""
        return cls(np.unique(owner, return_inverse=True)[1], float(variance.sum()), levels)

    @cached_property
    def terms(self) -> int:
        return int(self.term.max()) + 1

    @cached_property
    def sd(self) -> Array:
        """The prior sd of each log hyperparameter."""
        siblings = np.bincount(self.term)[self.term[self.levels]]
        level = _OWN_SD * np.sqrt(np.minimum(_FREE_LEVELS / siblings, 1))
        return np.r_[_LOG_AMPLITUDE_SD, _LOG_RELEVANCE_SD, np.full(self.terms, _OWN_SD), level]

    def at(self, u: Array) -> tuple[float, Array]:
        """The amplitude, and each input's relevance."""
        amplitude, shared, terms, levels = np.split(self.sd * u, [1, 2, 2 + self.terms])
        log_relevance = _LOG_RELEVANCE_MEAN + shared + terms[self.term]
        log_relevance[self.levels] += levels
        relevance = np.exp(log_relevance) / np.sqrt(2 * self.variance)
        return float(np.exp(_LOG_AMPLITUDE_MEAN + amplitude[0])), relevance

    def jacobian(self) -> Array:
        """How the log relevances follow u's shared one and each term's, as (input,
        1 + term)."""
        by_term = np.where(self.term[:, None] == np.arange(self.terms), _OWN_SD, 0)
        return np.column_stack([np.full(len(self.term), _LOG_RELEVANCE_SD), by_term])

    def gradient(self, by_amplitude: float, by_relevance: Array) -> Array:
        """Convert from derivatives in the logs of the amplitude and the relevances to those in
        u.
        """
        by_term = np.bincount(self.term, by_relevance, self.terms)
        return (
            self.sd
            * np.r_[by_amplitude, by_relevance.sum(), by_term, by_relevance[self.levels]]
        )


@dataclass(frozen=True)
class InteractionKernel:
    """The interaction part on the training rows, at the hyperparameters u."""

    prior: InteractionPrior
    #: (row, input).
    inputs: Array
    profile: Profile
    u: Array
    #: The positions of the inducing rows.
    inducing: Array

    @classmethod
    def induced(
        cls, prior: InteractionPrior, inputs: Array, profile: Profile, importance: Array
    ) -> "InteractionKernel":
        """Start the kernel at the prior's mode, with inducing rows that favour the important
        ones.
        """
        u = np.zeros(len(prior.sd))
        rows = inputs * prior.at(u)[1]
        pivots = pivoted_cholesky(profile, rows, np.ones(len(rows)), importance)
        inducing = np.array([pivot.row for pivot in islice(pivots, _INDUCING_ROWS)])
        return cls(prior, inputs, profile, u, inducing)

    @cached_property
    def factors(self) -> tuple[float, Array, Array, Array]:
        """The amplitude; the inputs times their relevances; the profile between all and the
        inducing rows; and the inverse Cholesky factor of that among the inducing rows."""
        amplitude, relevance = self.prior.at(self.u)
        rows = self.inputs * relevance
        cross = self.profile(rows, rows[self.inducing])
        root = inverse_root(cross[self.inducing] + _JITTER * np.eye(len(self.inducing)))
        return amplitude, rows, cross, root

    @cached_property
    def columns(self) -> Array:
        """Columns on which standard normal weights give this part's prior."""
        amplitude, _, cross, root = self.factors
        return cross @ (amplitude * root.T)

    def at(self, u: Array) -> "InteractionKernel":
        return InteractionKernel(self.prior, self.inputs, self.profile, u, self.inducing)

    def improved(self, others: list[LatentPosterior]) -> "InteractionKernel":
        """Moved towards the posterior mode of u. `others` is as for `loss`."""
        found = minimize(
            lambda u: self.at(u).loss(others),
            self.u,
            method="L-BFGS-B",
            jac=True,
            bounds=[(-_FURTHEST, _FURTHEST)] * len(self.u),
            options={"maxiter": _STEPS},
        )
        return self.at(found.x)

    def loss(self, others: list[LatentPosterior]) -> tuple[float, Array]:
        """Minus the log posterior of u, with its gradient.

        `others` has each output's posterior under the model without this part.
        """
        checkpoint()
        amplitude, rows, cross, root = self.factors
        columns, eye = self.columns, np.eye(len(root))
        log_evidence = 0.0
        by_cross, excess = np.zeros_like(cross), np.zeros_like(root)
        for other in others:
            solved = other.solve(columns)
            information, axes = np.linalg.eigh(columns.T @ solved)
            # With huge case weights, rounding leaves some of these far below 0.
            variance = 1 / (1 + np.maximum(information, 0))
            covariance = (axes * variance) @ axes.T
            score = columns.T @ other.residual
            mean = covariance @ score
            log_evidence += (score @ mean + np.log(variance).sum()) / 2
            # The derivative in a column's log scale is its weight's E[w^2] - 1.
            second_moment = np.outer(mean, mean) + covariance
            excess += second_moment - eye
            by_cross += np.outer(other.residual, amplitude * mean @ root)
            by_cross -= solved @ (amplitude * second_moment @ root)
        by_cross[self.inducing] -= 0.5 * root.T @ excess @ root
        by_distance = by_cross * (cross**2 if self.profile is mixture else cross)
        centres = rows[self.inducing]
        by_relevance = -2 * (
            by_distance.sum(axis=1) @ rows**2
            + by_distance.sum(axis=0) @ centres**2
            - 2 * ((by_distance @ centres) * rows).sum(axis=0)
        )
        gradient = self.prior.gradient(np.trace(excess), by_relevance)
        return float(self.u @ self.u) / 2 - log_evidence, self.u - gradient
