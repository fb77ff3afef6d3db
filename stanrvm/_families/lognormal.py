"""Positive amounts, or lifetimes, whose log is normal."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux
from .family import Family
from .gaussian import Gaussian
from .indirect import Indirect
from .lifetime import Lifetime
from .links import Log, bounded_exp
from .log_spread import LARGEST, SMALLEST


@dataclass(frozen=True)
class Lognormal(Indirect):
    """log(y) ~ Normal(eta, sigma)."""

    name = "lognormal"
    title = "lognormal amounts"
    link = "log"
    canonical = Log()
    support = "numbers above 0"

    @property
    def working(self) -> Family:
        return Gaussian()

    def working_response(self, y: Array) -> Array:
        return np.log(y)

    def log_jacobian(self, y: Array) -> Array:
        return -np.log(y)

    def is_in_support(self, y: Array) -> Array:
        return (y >= SMALLEST) & (y <= LARGEST)

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        return self.working.log_likelihood(np.log(y), eta, aux) + self.log_jacobian(y)

    def mean(self, eta: Array, aux: Aux) -> Array:
        return bounded_exp(eta + aux["sigma"] ** 2 / 2)

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        with np.errstate(divide="ignore"):
            return self.working.cdf(np.log(np.maximum(y, 0)), eta, aux)

    def quantile_function(self, levels: Array, aux: Aux) -> Callable[[Array], Array]:
        logs = self.working.quantile_function(levels, aux)
        return lambda eta: bounded_exp(logs(eta))

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        return bounded_exp(self.working.simulate(eta, aux, rng))


@dataclass(frozen=True)
class LognormalLifetime(Lifetime):
    """The lognormal for times that may be censored, as R's survreg with dist = "lognormal"."""

    name = Lognormal.name
    title = "lognormal lifetimes, on log time"
    spread = "sigma"
    error_variance, error_mean = 1.0, 0.0

    def error_logit(self, error: Array) -> Array:
        return special.log_ndtr(error) - special.log_ndtr(-error)

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        time, sigma = y[..., 0], aux["sigma"]
        lasted = special.log_ndtr((eta - np.log(time)) / sigma)
        return np.where(y[..., 1], Lognormal().log_likelihood(time, eta, aux), lasted)

    def mean(self, eta: Array, aux: Aux) -> Array:
        return Lognormal().mean(eta, aux)

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        return Lognormal().cdf(y[..., 0], eta, aux)

    def quantile_function(self, levels: Array, aux: Aux) -> Callable[[Array], Array]:
        return Lognormal().quantile_function(levels, aux)

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        return Lognormal().simulate(eta, aux, rng)

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        sigma, has_ended = aux["sigma"], y[:, 1:] > 0
        z = (np.log(y[:, :1]) - eta) / sigma
        hazard = np.sqrt(2 / np.pi) / special.erfcx(np.maximum(z, -35) / np.sqrt(2))
        curvature = np.where(has_ended, 1, np.clip(hazard * (hazard - z), 0, 1)) / sigma**2
        return np.where(has_ended, z, hazard) / sigma, curvature[..., None]

    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        """The mean log time, raised by about one sd for every factor of 6 by which the rows
        outnumber the events. The prior about it is wide."""
        log_time = np.log(y[:, 0]) - offset
        mean = np.average(log_time, weights=count)
        sd = np.sqrt(np.average((log_time - mean) ** 2, weights=count))
        outnumbered = count.sum() / max(count @ y[:, 1], min(count.sum(), 0.5))
        return np.array([mean + sd * np.log(outnumbered) / np.log(6)])
