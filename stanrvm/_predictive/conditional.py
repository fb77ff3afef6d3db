"""The distribution of some rows' responses, given each draw of the parameters."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._families.auxiliary import Aux
from .._families.bounds import Bounds
from .._families.family import Family
from .._support.arrays import Array

#: The log density of a value that a fit holds impossible: that of the least probability that a
#: classifier's log-loss allows.
_IMPOSSIBLE = float(np.log(np.finfo(float).eps))
#: A smaller difference of two probabilities is mostly rounding error, and a density stands in.
_LEAST_DIFFERENCE = 1e-9


def average(values: Array, weights: Array | None = None) -> Array:
    """Average over the draws, which are the second axis; `weights` are (row, draw)."""
    if weights is None:
        weights = np.full((1, values.shape[1]), 1 / values.shape[1])
    if values.ndim == 2:
        return np.einsum("...j,...j->...", weights, values)
    return (weights[:, None] @ values)[:, 0]


def point_estimate(family: Family, means: Array, weights: Array | None = None) -> Array:
    """Reduce (row, draw) means to one prediction for each row.

    Censoring leaves a mean life with so long a tail that a few draws would decide its
    posterior mean, so there it is the median.
    """
    if not family.has_censoring:
        return average(means, weights)
    if weights is None:
        return np.median(means, axis=1)
    return np.quantile(means, 0.5, axis=1, weights=weights, method="inverted_cdf")


class ByRow(Mapping[str, Array]):
    """Parameters as (row, draw), each worked out if and when it is first needed."""

    def __init__(self, makers: dict[str, Callable[[], Array]]) -> None:
        self.makers, self.made = makers, dict[str, Array]()

    def __getitem__(self, name: str) -> Array:
        if name not in self.made:
            self.made[name] = self.makers[name]()
        return self.made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.makers)

    def __len__(self) -> int:
        return len(self.makers)


@dataclass(frozen=True, eq=False)
class Conditional:
    """Arrays are (row, draw), and then any classes."""

    family: Family
    bounds: Bounds
    eta: Array
    #: The parameters that all rows share, and those that take their place or join them.
    shared: dict[str, Array]
    by_row: ByRow
    #: As `Predictor.levels`.
    levels: Array
    #: Gives the eta that a prediction is made from, which differs only for a new group.
    point_eta: Callable[[], Array]

    @cached_property
    def aux(self) -> Aux:
        return ChainMap(self.by_row, self.shared)  # type: ignore[arg-type]

    @property
    def is_whole(self) -> bool:
        """Whether an observation is a whole number."""
        return self.family.is_discrete or self.bounds.is_rounded

    @cached_property
    def mean(self) -> Array:
        """Draws of the probabilities, or of the mean response."""
        return self.bounds.clip(self.family.mean(self.eta, self.aux))

    def point(self, weights: Array | None = None) -> Array:
        """The prediction of each row, with the draws under `weights`."""
        if self.family.link == "identity":
            # Then one draw, at the posterior mean, gives it too.
            return self.bounds.clip(average(self.eta, weights))
        eta = self.point_eta()
        means = (
            self.mean if eta is self.eta else self.bounds.clip(self.family.mean(eta, self.aux))
        )
        return point_estimate(self.family, means, weights)

    @cached_property
    def observations(self) -> Array:
        """A new numeric observation for each draw, at its level."""
        return self.bounds.observed(
            self.family.quantile_function(self.levels, self.aux)(self.eta)
        )

    def simulated(self, rng: np.random.Generator) -> Array:
        """An independent new observation for each draw."""
        return self.bounds.observed(self.family.simulate(self.eta, self.aux, rng))

    def replicated(self, y: Array, rng: np.random.Generator) -> Array:
        return self.bounds.observed(self.family.replicate(y[:, None], self.eta, self.aux, rng))

    def cdf(self, value: float) -> Array:
        """The probability that a new observation is at most this."""
        if not self.bounds.low <= value < self.bounds.high:
            return np.full(self.eta.shape, float(value >= self.bounds.high))
        y = np.array(np.floor(value) if self.is_whole else value)
        y = y + 0.5 if self.bounds.is_rounded else y
        if self.family.has_censoring:
            y = np.array([max(value, 0), 1.0])
        return self.family.cdf(y, self.eta, self.aux)

    def weighted_log_likelihood(self, y: Array, weight: Array) -> Array:
        """What some training rows, with these case weights, add to the log posterior."""
        weight = weight * self.family.quasi_weights(y, average(self.eta))
        return weight[:, None] * self.family.log_likelihood(y[:, None], self.eta, self.aux)

    def derivatives(self, y: Array, eta: Array) -> tuple[Array, Array]:
        """Training rows' scores and curvatures at eta, given one draw, all as (row, output)."""
        score, curvature = self.family.derivatives(y, eta, self.aux)
        weight = self.family.quasi_weights(y, average(self.eta))[:, None]
        return weight * score, weight * np.diagonal(curvature, axis1=1, axis2=2)

    def log_density(self, y: Array, weights: Array | None = None) -> Array:
        """The log predictive density of each row's response, with the draws averaged under
        `weights`.
        """
        scored, is_impossible = self._scorable(y)
        logs = self.family.log_density(scored[:, None], self.eta, self.aux)
        if self.bounds.is_rounded:
            below, above = (
                self.family.cdf(np.round(y)[:, None] + half, self.eta, self.aux)
                for half in (-0.5, 0.5)
            )
            np.log(above - below, out=logs, where=above - below > _LEAST_DIFFERENCE)
        top = logs.max(axis=1)
        mean = average(np.exp(logs - top[:, None]), weights)
        return np.where(is_impossible, _IMPOSSIBLE, top + np.log(np.maximum(mean, 1e-300)))

    def _scorable(self, y: Array) -> tuple[Array, Array]:
        """A family that training chose must score whatever a new row has. A value on a bound
        moves just inside if need be, and a count to the nearest whole number. With the values,
        which rows are impossible."""
        family, bounds = self.family, self.bounds
        if bounds == Bounds():
            return y, np.zeros(len(y), bool)
        near = bounds.clip(np.round(y) if family.is_discrete else y)
        near = np.where(family.is_in_support(near), near, bounds.inside(near))
        is_possible = family.is_in_support(near)
        stand_in = bounds.inside(np.zeros(1))
        return np.where(is_possible, near, stand_in), bounds.excludes(y) | ~is_possible
