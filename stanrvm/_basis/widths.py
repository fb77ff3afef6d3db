"""The joint part's amplitude and relevances (inverse widths), by their evidence.

Each is log-normal about a value that is the same for all data, so that a few events cannot
drive it far. With the sites and the additive part held fixed, the evidence has a closed-form
gradient. The joint part is reduced to some centres.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._approximation.linear_model import LinearModel
from .._approximation.normal import inverse_root
from .._support.arrays import Array, squared_distances
from .._support.progress import checkpoint
from .default_kernel import mixture

#: The log amplitude, the log inverse width, and how far relevance follows a term's main effect.
_SHARED_MEAN = np.array([1.5, -0.5, 0.0])
_SHARED_SD = np.array([1.5, 1.0, 0.2])
#: How far a term's log relevance strays from the shared one, and a level's from its term's.
_OWN_SD = 0.5
#: Above 5 levels, each level's prior variance is multiplied by 5 / levels. Left free, many
#: levels fit the noise.
_FREE_LEVELS = 5
#: The prior's tails are those of sinh(_TAIL u) / _TAIL, so that strong evidence can go far.
_TAIL = 0.4
_JITTER = 1e-5

Profile = Callable[[Array, Array], Array]


def gaussian(a: Array, b: Array) -> Array:
    return np.exp(-squared_distances(a, b))


def slopes(rows: Array, centres: Array, weighted: Array) -> Array:
    """(row, input): the derivative in each log relevance of a sum of the mixture's columns.

    `weighted` is the square of each column, times its coefficient.
    """
    moments = weighted @ np.hstack([centres, centres**2])
    first, second = np.hsplit(moments, 2)
    return -2 * (rows * (weighted.sum(axis=1)[:, None] * rows - 2 * first) + second)


@dataclass(frozen=True)
class Space:
    """Joint parts as points u with a standard normal prior: 3 shared, 1 a term, 1 a level."""

    #: For each column of v: its term, its variance, and the log size of its term's main effect.
    term: Array
    variance: Array
    effect: Array
    #: The columns that mark a level of a category.
    levels: Array

    @classmethod
    def of(cls, owner: Array, variance: Array, effect: Array, levels: Array) -> "Space":
        """Columns with the same owner are one term."""
        return cls(np.unique(owner, return_inverse=True)[1], variance, effect, levels)

    @cached_property
    def terms(self) -> int:
        return int(self.term.max()) + 1

    @cached_property
    def sd(self) -> Array:
        siblings = np.bincount(self.term)[self.term[self.levels]]
        level = _OWN_SD * np.sqrt(np.minimum(_FREE_LEVELS / siblings, 1))
        return np.concatenate([np.full(self.terms, _OWN_SD), level])

    @property
    def size(self) -> int:
        return len(_SHARED_SD) + len(self.sd)

    def _inherited(self, u: Array) -> Array:
        """Squared relevances from the main effects alone, under which v's variance is 1."""
        squares = np.exp(2 * (_SHARED_MEAN[2] + _SHARED_SD[2] * u[2]) * self.effect)
        return squares / (squares @ self.variance)

    def at(self, u: Array) -> tuple[float, Array]:
        """The amplitude and the relevances."""
        amplitude, width = np.exp(_SHARED_MEAN + _SHARED_SD * u[:3])[:2]
        own = np.exp(self.sd * np.sinh(_TAIL * u[3:]) / _TAIL)
        relevance = width * np.sqrt(self._inherited(u) / 2) * own[self.term]
        relevance[self.levels] *= own[self.terms :]
        return amplitude, relevance

    def directions(self, u: Array) -> Array:
        """(input, coordinate): how the log relevances follow the shared width and each term."""
        own = (self.sd * np.cosh(_TAIL * u[3:]))[: self.terms]
        by_term = (self.term[:, None] == np.arange(self.terms)) * own
        return np.column_stack([np.full(len(self.term), _SHARED_SD[1]), by_term])

    def gradient(self, u: Array, amplitude: float, relevance: Array) -> Array:
        """From derivatives in the logs of the amplitude and the relevances to those in u."""
        effect = self.effect - (self._inherited(u) * self.variance) @ self.effect
        shared = _SHARED_SD * [amplitude, relevance.sum(), relevance @ effect]
        own = np.r_[np.bincount(self.term, relevance, self.terms), relevance[self.levels]]
        return np.r_[shared, own * self.sd * np.cosh(_TAIL * u[3:])]


@dataclass(frozen=True)
class Joint:
    """The joint part on the rows `v`, of which `centres` are the centres."""

    space: Space
    v: Array
    centres: Array
    profile: Profile

    def parts(self, u: Array) -> tuple[float, Array, Array, Array]:
        amplitude, relevance = self.space.at(u)
        rows = self.v * relevance
        cross = self.profile(rows, rows[self.centres])
        root = inverse_root(cross[self.centres] + _JITTER * np.eye(len(self.centres)))
        return amplitude, rows, cross, root

    def columns(self, u: Array) -> Array:
        """Those on which its weights are standard normal."""
        amplitude, _, cross, root = self.parts(u)
        return cross @ (amplitude * root.T)

    def loss(
        self, u: Array, roots: list[Array], rest: list[LinearModel]
    ) -> tuple[float, Array]:
        """Minus the log posterior of u, with its gradient.

        `rest` has each output's model without the joint part, on rows whitened by `roots`.
        """
        checkpoint()
        amplitude, rows, cross, root = self.parts(u)
        joint, eye = cross @ (amplitude * root.T), np.eye(len(root))
        log_mass, by_joint, excess = 0.0, np.zeros_like(joint), np.zeros_like(root)
        for whitening, model in zip(roots, rest, strict=True):
            columns = joint * whitening[:, None]
            solved = model.solve(columns)
            precision = columns.T @ solved
            own = inverse_root(precision + (1 + 1e-13 * (columns**2).sum()) * eye)
            covariance, pull = own.T @ own, columns.T @ model.residual
            mean = covariance @ pull
            log_mass += pull @ mean / 2 + np.log(np.diag(own)).sum()
            # The derivative in a column's log scale is its weight's E[w^2] - 1.
            second = np.outer(mean, mean) + covariance
            excess += second - eye
            by_joint += whitening[:, None] * (np.outer(model.residual, mean) - solved @ second)
        by_cross = by_joint @ (amplitude * root)
        by_cross[self.centres] -= 0.5 * root.T @ excess @ root
        by_distance = -by_cross * (cross**2 if self.profile is mixture else cross)
        at = rows[self.centres]
        by_relevance = 2 * (
            by_distance.sum(axis=1) @ rows**2
            + by_distance.sum(axis=0) @ at**2
            - 2 * ((by_distance @ at) * rows).sum(axis=0)
        )
        gradient = self.space.gradient(u, np.trace(excess), by_relevance)
        return float(u @ u) / 2 - log_mass, u - gradient
