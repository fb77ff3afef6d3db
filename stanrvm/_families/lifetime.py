"""The base of lifetimes, some of them right-censored."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._support.arrays import Array
from .auxiliary import Aux
from .family import Family
from .links import bounded_exp
from .log_spread import LARGEST, SMALLEST, LogSpread


@dataclass(frozen=True)
class RightCensored(Family):
    """P(T <= t) = error_cdf((baseline(t) + risk_sign * eta) / the dispersion, if there is one).

    The last axis of y has a time, then 1 if the life ended there and 0 if it was censored.
    """

    #: 1 if a larger eta shortens a life, and -1 if it lengthens it.
    risk_sign: ClassVar[int]
    support = "times above 0"
    call = "Surv"
    has_censoring = True
    is_discrete = False

    @abstractmethod
    def baseline(self, time: Array, aux: Aux) -> Array:
        """A rising function of the time: the log cumulative hazard at eta = 0, or log time."""

    def error_logit(self, error: Array) -> Array:
        """The logit of the error's CDF. By default the error is the log of an exponential."""
        hazard = bounded_exp(error)
        return hazard + np.log(np.maximum(-np.expm1(-hazard), 1e-300))

    def is_in_support(self, y: Array) -> Array:
        return (y[:, 0] >= SMALLEST) & (y[:, 0] <= LARGEST)

    def observed(self, y: Array) -> Array:
        return y[..., 0]

    def cdf_bounds(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        ended = self.cdf(y, eta, aux)
        return ended, np.where(y[..., 1], ended, 1)


@dataclass(frozen=True)
class Lifetime(LogSpread, RightCensored):
    """log(T) = eta + spread * error: an accelerated failure time model."""

    error_mean: ClassVar[float]
    error_variance: ClassVar[float]
    risk_sign = -1

    def baseline(self, time: Array, aux: Aux) -> Array:
        return np.log(time)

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


def as_censored(family: Family) -> RightCensored:
    assert isinstance(family, RightCensored)
    return family
