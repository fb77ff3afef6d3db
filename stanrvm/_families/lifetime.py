"""The base of lifetimes, some of them right-censored."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._support.arrays import Array
from .auxiliary import Aux
from .log_spread import LARGEST, SMALLEST, LogSpread


@dataclass(frozen=True)
class Lifetime(LogSpread):
    """log(T) = eta + spread * error: an accelerated failure time model.

    The last axis of y has a time, then 1 if the life ended there and 0 if it was censored.
    """

    error_mean: ClassVar[float]
    error_variance: ClassVar[float]
    support = "times above 0"
    call = "Surv"
    has_censoring = True

    def is_in_support(self, y: Array) -> Array:
        return (y[:, 0] >= SMALLEST) & (y[:, 0] <= LARGEST)

    def observed(self, y: Array) -> Array:
        return y[..., 0]

    def cdf_bounds(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        ended = self.cdf(y, eta, aux)
        return ended, np.where(y[..., 1], ended, 1)

    def stan_response(self, y: Array, count: Array) -> Array:
        return np.column_stack([np.log(y[:, 0]), y[:, 1]])

    def information(self, y: Array, eta: Array, aux: Aux) -> Array:
        """A row's probability of ending before it is censored, by the share of all that did."""
        return np.full(len(eta), max(y[:, 1].mean(), 1 / len(y)) / aux[self.spread] ** 2)

    def widened(self, aux: Aux, variance: float) -> tuple[dict[str, Array], float]:
        """The mean and the variance of log(T) are matched."""
        old = aux[self.spread]
        new = np.sqrt(old**2 + variance / self.error_variance)
        return {self.spread: new}, float(-self.error_mean * np.mean(new - old))
