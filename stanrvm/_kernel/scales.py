"""The prior scales of the additive part's groups of columns, averaged over their posterior.

Among exchangeable groups, log scale ~ Normal(centre, spread), and the centre and the spread
have priors of their own. The spread is large where few features matter. At the mode such a
model fits the noise, so each scale is integrated out instead, by expectation propagation: given
the group's cavity, quadrature gives the posterior of its scale, and the normal prior that
stands in for the scale mixture is the one with the same expected effective degrees of freedom.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from .._support.arrays import Array
from .latent import LatentPosterior

#: The points of the quadrature: log scales, less the log of the typical one. They run from a
#: term that is as good as absent to one that takes all the variance among thousands.
_GRID = np.arange(-12, 8.1, 0.25)
#: The centre's prior sd: the typical scale may be out by a factor of 20 either way.
_CENTRE_SD = 1.5
#: The spread is half-normal with scale 1, on these points.
_SPREADS = np.array([0.1, 0.3, 0.55, 0.85, 1.2, 1.6, 2.1, 2.7, 3.4])
#: The centre's prior mean is lower by this multiple of the spread, since a larger spread raises
#: the total variance.
_LOWERING = 0.4
#: The share of a step that is taken: at first, at least and at most.
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 0.5, 0.05, 1.0
#: The share grows by at most this factor at a time, since the secant then extrapolates.
_FASTEST_GROWTH = 1.4
#: The mean step in the log scales is at most this, a factor of 2.
_LONGEST_MEAN_STEP = 0.7
#: Hyperparameters whose log posterior is this far below the best are left out of the sums.
_NEGLIGIBLE_LOG_POSTERIOR = 20.0


@dataclass(frozen=True)
class ScalePosterior:
    """What the rows say of the scales of some exchangeable groups."""

    #: For each column of b: the step from its log scale towards the one that matches.
    step: Array
    #: Each group's expected effective degrees of freedom.
    dof: Array
    #: (output, column of b): the shift in the weights' prior means that changes the fit as much
    #: as one posterior sd of their group's scale does.
    shifts: Array


class _Cavity:
    """The likelihood of some groups' weights, with all other weights integrated out.

    Arrays are (group, principal axis), and then the grid. Weights are in units of the present
    scale, which is at `now` on the grid.
    """

    def __init__(self, posterior: LatentPosterior, columns: Array, now: Array) -> None:
        variances, self.axes = np.linalg.eigh(posterior.covariances(columns))
        self.variance = np.clip(variances, 1e-14, 1 - 1e-14)[..., None]
        self.mean = np.einsum("gi,gij->gj", posterior.mean[columns], self.axes)[..., None]
        self.prior_variance = np.exp(2 * (_GRID - now[:, None]))[:, None]
        #: The data's precision over the prior's.
        self.precision_ratio = (1 / self.variance - 1) * self.prior_variance
        #: The prior's share of the posterior precision. The rest is the degrees of freedom.
        self.shrinkage = 1 / (1 + self.precision_ratio)

    def log_likelihood(self) -> Array:
        """The log likelihood as (group, grid), less a constant for each group, which may be
        huge.
        """
        fit = self.mean**2 / self.variance * (self.prior_variance - 1) * self.shrinkage
        return (fit + np.log(self.shrinkage)).sum(axis=1) / 2

    def shifts(self, probabilities: Array) -> Array:
        """The sd of the posterior mean over the scale, times the precision, as
        (group, weight)."""
        variance = self.prior_variance * self.shrinkage
        variance -= np.einsum("gak,gk->ga", variance, probabilities)[..., None]
        sd = np.sqrt(np.einsum("gak,gk->ga", variance**2, probabilities))
        return np.einsum("gij,gj->gi", self.axes, sd * (self.mean / self.variance**2)[..., 0])


@dataclass(frozen=True)
class ExchangeableGroups:
    """Groups of columns whose scales are alike a priori."""

    #: Each group's positions in b.
    groups: list[Array]
    #: The prior's typical scale.
    typical: float
    #: The sd of the groups' log scales; None if it is to be learnt.
    spread: float | None = None

    @cached_property
    def _hyperprior(self) -> tuple[Array, Array]:
        """For each pair of a centre and a spread: its log prior, and the probabilities that it
        gives the points of the grid."""
        spreads = _SPREADS if self.spread is None else np.array([self.spread])
        centre, spread = (grid.ravel() for grid in np.meshgrid(_GRID, spreads))
        log_prior = -0.5 * ((centre + _LOWERING * spread) / _CENTRE_SD) ** 2
        if self.spread is None:
            log_prior += np.repeat(np.log(np.gradient(spreads)), len(_GRID)) - spread**2 / 2
        deviations = (_GRID - centre[:, None]) / spread[:, None]
        probabilities = special.softmax(-0.5 * deviations**2, axis=1)
        probabilities[probabilities < 1e-100] = 0  # Subnormal products are slow.
        return log_prior, probabilities

    @cached_property
    def _by_size(self) -> list[tuple[Array, Array]]:
        """The positions of the groups of each size, and their columns as (group, column)."""
        sizes = np.array([len(group) for group in self.groups])
        positions = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
        return [(at, np.array([self.groups[g] for g in at])) for at in positions]

    def posterior(self, scales: Array, outputs: list[LatentPosterior]) -> ScalePosterior:
        """The outputs' first columns are those of b, times the present `scales`."""
        now = np.log(scales[[group[0] for group in self.groups]] / self.typical)
        log_likelihood, dof, unused = np.zeros((3, len(self.groups), len(_GRID)))
        cavities = [
            (output, at, columns, _Cavity(posterior, columns, now[at]))
            for output, posterior in enumerate(outputs)
            for at, columns in self._by_size
        ]
        for _, at, _, cavity in cavities:
            log_likelihood[at] += cavity.log_likelihood()
            dof[at] += (cavity.precision_ratio * cavity.shrinkage).sum(axis=1)
            unused[at] += cavity.shrinkage.sum(axis=1)
        probabilities = self._probabilities(log_likelihood)
        expected_dof = (probabilities * dof).sum(axis=1)
        # Matched as log odds of used to unused, which are nearly linear along the grid.
        odds = expected_dof / (probabilities * unused).sum(axis=1)
        by_group = _crossing(np.log(dof / unused), np.log(odds)) - now
        step, shifts = np.zeros(len(scales)), np.zeros((len(outputs), len(scales)))
        for output, at, columns, cavity in cavities:
            step[columns] = by_group[at, None]
            shifts[output, columns] = cavity.shifts(probabilities[at])
        return ScalePosterior(step, expected_dof, shifts)

    def _probabilities(self, log_likelihood: Array) -> Array:
        """Each log scale's posterior as (group, grid), with centre and spread
        integrated out."""
        log_prior, conditional = self._hyperprior
        relative = log_likelihood - log_likelihood.max(axis=1, keepdims=True)
        likelihood = np.exp(np.maximum(relative, -200))
        marginal = likelihood @ conditional.T
        log_posterior = log_prior + np.log(marginal).sum(axis=0)
        kept = log_posterior > log_posterior.max() - _NEGLIGIBLE_LOG_POSTERIOR
        weight = special.softmax(log_posterior[kept])
        return likelihood * ((weight / marginal[:, kept]) @ conditional[kept])


class Damping:
    """Shortens one set's steps, by the secant method along the step before.

    Correlated features all step one way and overshoot. Under a fixed damping, hundreds of them
    swing between far too large and far too small.
    """

    def __init__(self) -> None:
        self.share = _FIRST_DAMPING

    def shortened(self, step: Array, before: Array | None) -> Array:
        """Damp a step.

        `before` is the last whole step, if only the scales and sites have changed since.
        """
        if before is not None and before.any():
            closed = 1 - float(step @ before / (before @ before))
            share = self.share / max(closed, 1 / _FASTEST_GROWTH)
            self.share = float(np.clip(share, _LEAST_DAMPING, _MOST_DAMPING))
        mean = abs(step.sum()) / max(np.count_nonzero(step), 1)
        return step * min(self.share, _LONGEST_MEAN_STEP / max(mean, 1e-9))


def _crossing(rising: Array, level: Array) -> Array:
    """Where on the grid each row of `rising` reaches its level, by linear interpolation."""
    above = np.clip((rising < level[:, None]).sum(axis=1), 1, len(_GRID) - 1)
    low, high = np.take_along_axis(rising, np.column_stack([above - 1, above]), 1).T
    share = np.clip((level - low) / np.maximum(high - low, 1e-300), 0, 1)
    return _GRID[above - 1] + share * (_GRID[1] - _GRID[0])
