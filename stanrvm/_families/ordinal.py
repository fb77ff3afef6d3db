"""Grades: classes in an order."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux, Auxiliary
from .estimation import Estimator
from .family import Family
from .links import log_sigmoid
from .logistic import LARGEST_CURVATURE, with_absent_classes

#: A gap between cutpoints is exponential with this mean, a priori: all but flat.
_MEAN_GAP = 4.0


@dataclass(frozen=True)
class Ordinal(Family):
    """P(y <= k) = 1 / (1 + exp(eta - c[k])), the proportional odds model.

    eta has an intercept, so one cutpoint is 0. The auxiliary parameters are the gaps between
    neighbouring ones: gap[k] is the width of grade k, counted from 1, on the logit scale.
    """

    classes: int
    #: The cutpoint that is 0. Near the median grade it is least tied to the gaps.
    anchor: int = 0
    name = "ordinal"
    title = "grades, cumulative logit"
    link = "logit"
    has_classes = True
    is_ordered = True

    @classmethod
    def create(cls, classes: int, noise: float | None) -> Self:
        return cls(classes)

    @property
    def class_count(self) -> int:
        return self.classes

    @property
    def auxiliary(self) -> tuple[Auxiliary, ...]:
        start = min(6 / self.classes, 1)
        return tuple(
            Auxiliary(f"gap[{k}]", 1, 1 / _MEAN_GAP, start) for k in range(2, self.classes)
        )

    @property
    def gap_sums(self) -> Array:
        """How each cutpoint is made of the gaps, as (cutpoint, gap)."""
        sums = np.tri(self.classes - 1, self.classes - 2, -1)
        return sums - sums[self.anchor]

    def cutpoints(self, aux: Aux) -> Array:
        return np.array([aux[gap.name] for gap in self.auxiliary]).T @ self.gap_sums.T

    def _edges(self, y: Array, aux: Aux) -> tuple[Array, Array]:
        """The cutpoints below and above each y, which are infinite beyond the end grades."""
        cuts = np.atleast_2d(self.cutpoints(aux))
        cuts = np.pad(cuts, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
        draw, grade = np.arange(len(cuts)) if len(cuts) > 1 else 0, y.astype(np.intp)
        return cuts[draw, grade], cuts[draw, grade + 1]

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        """sigmoid(a) - sigmoid(b) is sigmoid(a) sigmoid(-b) (1 - exp(b - a))."""
        below, above = self._edges(y, aux)
        width = np.log(-np.expm1(below - above))
        return log_sigmoid(above - eta) + log_sigmoid(eta - below) + width

    def mean(self, eta: Array, aux: Aux) -> Array:
        at_most = special.expit(self.cutpoints(aux) - eta[..., None])
        return np.diff(at_most, prepend=0, append=1)

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        return special.expit(self._edges(y, aux)[1] - eta)

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        latent = eta + rng.logistic(size=eta.shape)
        return (latent[..., None] > self.cutpoints(aux)).sum(axis=-1).astype(float)

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        higher, lower = self.tail_probabilities(y, eta, aux)
        return lower - higher, (higher * (1 - higher) + lower * (1 - lower))[..., None]

    def tail_probabilities(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        """For eta as (row, point): the probabilities of a higher grade, and of a lower."""
        below, above = self._edges(y[:, None], aux)
        return special.expit(eta - above), special.expit(below - eta)

    def estimator(self, used_dof: float = 0.0, ratio: Array | None = None) -> Estimator:
        return _GapEstimator(self)

    def largest_curvature(self, y: Array, aux: Aux) -> float:
        return 2 * LARGEST_CURVATURE

    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        totals = with_absent_classes(np.bincount(y > self.anchor, count, 2))
        return np.diff(np.log(totals)) - np.average(offset, weights=count)

    def stan_response(self, y: Array, count: Array) -> Array:
        grade = y.astype(np.intp)
        above = np.vstack([self.gap_sums, self.gap_sums[-1]])[grade]
        is_grade = grade[:, None] == np.arange(1, self.classes - 1)
        return np.c_[grade > 0, grade < self.classes - 1, above, is_grade]

    def information(self, y: Array, eta: Array, aux: Aux) -> Array:
        return (1 - (self.mean(eta, aux) ** 3).sum(axis=-1)) / 3


def anchored(totals: Array) -> Family:
    """The family for grades of these sizes, with the cutpoint nearest their median at 0."""
    shares = np.cumsum(totals)[:-1] / totals.sum()
    return Ordinal(len(totals), int(np.abs(shares - 0.5).round(9).argmin()))


def cutpoints(family: Family, aux: Aux) -> Array:
    """For a family of grades: the values of eta at which they meet, along a last axis."""
    assert isinstance(family, Ordinal)
    return family.cutpoints(aux)


class _GapEstimator(Estimator):
    """The log likelihood is concave in the gaps, and its derivatives have a closed form."""

    family: Ordinal

    def slopes(self, y: Array, eta: Array, weight: Array, aux: Aux) -> tuple[Array, Array]:
        gaps, sums = np.array([aux[gap.name] for gap in self.auxiliary]), self.family.gap_sums
        higher, lower = self.family.tail_probabilities(y, eta, aux)

        def by_grade(values: Array | float) -> Array:
            return np.bincount(
                y.astype(np.intp), (weight * values).sum(axis=1), self.family.classes
            )

        score = by_grade(higher)[:-1] - by_grade(lower)[1:]
        curvature = by_grade(higher * (1 - higher))[:-1] + by_grade(lower * (1 - lower))[1:]
        inside, odds = by_grade(1.0)[1:-1], 1 / np.expm1(np.minimum(gaps, 300))
        curvature = sums.T * curvature @ sums + np.diag(inside * odds * (1 + odds))
        gradient = gaps * (score @ sums + inside * odds)
        # In the logs the gradient adds to the curvature. An empty grade's gap has no other.
        return gradient, curvature * np.outer(gaps, gaps) + np.diag(np.maximum(-gradient, 0))
