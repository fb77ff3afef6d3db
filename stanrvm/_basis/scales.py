"""The prior scales of the additive part's groups of columns, averaged over their posterior.

Within a kind of group, log scale ~ Normal(centre, spread), and the centre and the spread have
priors of their own. The spread is large where few features matter. At the mode such a model
fits the noise, so each scale is integrated out instead, by expectation propagation: given the
group's cavity, quadrature gives the posterior of its scale, and the normal prior that stands
in for the mixture is the one with the same expected degrees of freedom.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from .._approximation.linear_model import LinearModel
from .._support.arrays import Array

#: Log scales, less their kind's prior centre.
_GRID = np.arange(-12, 8.1, 0.25)
_CENTRE_SD = 1.5
_SPREADS = np.array([0.1, 0.3, 0.55, 0.85, 1.2, 1.6, 2.1, 2.7, 3.4])
#: The spread is half-normal with this scale. The centre lies lower by this share of it, since a
#: larger spread raises the total variance.
_SPREAD_SCALE, _LOWERING = 1.0, 0.4
#: The least and the most of a step that is taken, and the longest mean step.
_LEAST, _MOST, _LONGEST = 0.1, 0.8, 0.7


@dataclass(frozen=True)
class Scales:
    """What the rows say of one kind's groups."""

    #: For each group: the step to its matching log scale, and its expected degrees of freedom.
    step: Array
    determined: Array
    #: (output, column of b). A move of one sd in a group's scale changes the fit as this
    #: move in its weights' prior means would.
    moves: Array
    #: The posterior's typical median of the scales.
    median: float


class _Cavity:
    """The likelihood of some groups' weights, all others integrated out, along its axes.

    Arrays are (group, axis), and then the grid. Weights are in units of the present scale.
    """

    def __init__(self, model: LinearModel, columns: Array, now: Array) -> None:
        values, self.axes = np.linalg.eigh(model.covariances(columns))
        self.values = np.clip(values, 1e-14, 1 - 1e-14)[..., None]
        self.mean = np.einsum("gi,gij->gj", model.mean[columns], self.axes)[..., None]
        #: The prior variance; the data's precision over the prior's; the prior's share of both.
        self.ratio = np.exp(2 * (_GRID - now[:, None]))[:, None]
        self.gain = (1 / self.values - 1) * self.ratio
        self.left = 1 / (1 + self.gain)

    def log_likelihood(self) -> Array:
        """(group, grid), with a constant left out that may be huge."""
        score = self.mean**2 / self.values * (self.ratio - 1) * self.left
        return (score + np.log(self.left)).sum(axis=1) / 2

    def pull_sd(self, chances: Array) -> Array:
        """(group, weight): the sd of the posterior mean over the scale, times the precision."""
        shrinkage = self.ratio * self.left
        shrinkage -= np.einsum("gak,gk->ga", shrinkage, chances)[..., None]
        sd = np.sqrt(np.einsum("gak,gk->ga", shrinkage**2, chances))
        return np.einsum("gij,gj->gi", self.axes, sd * (self.mean / self.values**2)[..., 0])


@dataclass(frozen=True)
class Kind:
    """Groups that are alike a priori."""

    #: Each group's columns.
    groups: list[Array]
    #: The prior's typical scale.
    typical: float
    #: None if it is to be learnt.
    spread: float | None = None

    @cached_property
    def hyperprior(self) -> tuple[Array, Array, Array]:
        """For each (centre, spread): its log prior, its centre, and its chances on the grid."""
        spreads = _SPREADS if self.spread is None else np.array([self.spread])
        centre, spread = (each.ravel() for each in np.meshgrid(_GRID, spreads))
        log_prior = -0.5 * ((centre + _LOWERING * spread) / _CENTRE_SD) ** 2
        if self.spread is None:
            log_prior += (
                np.repeat(np.log(np.gradient(spreads)), len(_GRID))
                - 0.5 * (spread / _SPREAD_SCALE) ** 2
            )
        chances = special.softmax(-0.5 * ((_GRID - centre[:, None]) / spread[:, None]) ** 2, 1)
        chances[chances < 1e-100] = 0
        return log_prior, centre, chances

    @cached_property
    def _by_size(self) -> list[tuple[Array, Array]]:
        """The positions of the groups of each size, and their columns as (group, column)."""
        sizes = np.array([len(group) for group in self.groups])
        positions = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
        return [(at, np.array([self.groups[g] for g in at])) for at in positions]

    def posterior(self, scales: Array, models: list[LinearModel], place: Array) -> "Scales":
        """Each column of b, times its scale, is at its `place` among the models' columns."""
        now = np.log(scales[[group[0] for group in self.groups]] / self.typical)
        log_likelihood, determined, open_ = np.zeros((3, len(self.groups), len(_GRID)))
        cavities = [
            (output, at, columns, _Cavity(model, place[columns], now[at]))
            for output, model in enumerate(models)
            for at, columns in self._by_size
        ]
        for _, at, _, cavity in cavities:
            log_likelihood[at] += cavity.log_likelihood()
            determined[at] += (cavity.gain * cavity.left).sum(axis=1)
            open_[at] += cavity.left.sum(axis=1)
        chances, centre = self._chances(log_likelihood)
        odds = (chances * determined).sum(axis=1) / (chances * open_).sum(axis=1)
        matched = _interpolated(np.log(determined / open_), np.log(odds))
        pulls = np.zeros((len(models), len(scales)))
        for output, at, columns, cavity in cavities:
            pulls[output, columns] = cavity.pull_sd(chances[at])
        return Scales(
            matched - now,
            (chances * determined).sum(axis=1),
            pulls,
            self.typical * float(np.exp(centre)),
        )

    def _chances(self, log_likelihood: Array) -> tuple[Array, float]:
        """Each group's chances on the grid, and the mean centre."""
        log_prior, centre, chances = self.hyperprior
        likelihood = np.exp(
            np.maximum(log_likelihood - log_likelihood.max(axis=1)[:, None], -200)
        )
        marginal = likelihood @ chances.T
        logs = log_prior + np.log(marginal).sum(axis=0)
        kept = logs > logs.max() - 20
        weight = special.softmax(logs[kept])
        return likelihood * ((weight / marginal[:, kept]) @ chances[kept]), weight @ centre[
            kept
        ]


class Damper:
    """Shortens one kind's steps. Correlated features all step one way, and overshoot."""

    def __init__(self) -> None:
        self.share, self.before = 0.5, np.empty(0)

    def restart(self) -> None:
        """For when the last step is no longer all that has changed."""
        self.before = np.empty(0)

    def __call__(self, step: Array) -> Array:
        if self.before.any():  # The secant method, along the last step.
            left = min(float(step @ self.before / (self.before @ self.before)), 0.3)
            self.share = float(np.clip(self.share / (1 - left), _LEAST, _MOST))
        self.before = step
        return step * min(self.share, _LONGEST / max(abs(step.mean()), 1e-9))


def _interpolated(rising: Array, level: Array) -> Array:
    """Where on the grid each row of `rising` reaches its level."""
    above = np.clip((rising < level[:, None]).sum(axis=1), 1, len(_GRID) - 1)
    low, high = np.take_along_axis(rising, np.column_stack([above - 1, above]), 1).T
    share = np.clip((level - low) / np.maximum(high - low, 1e-300), 0, 1)
    return _GRID[above - 1] + share * (_GRID[1] - _GRID[0])
