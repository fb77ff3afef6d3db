"""Counts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux
from .links import bounded_exp
from .log_link import LogLink
from .overdispersion import QuasiLikelihood

#: Above this, rounding shows in the log likelihood, and a count is as good as normal.
_LARGEST_COUNT = 1e10


def _quantile(level: Array, rate: Array) -> Array:
    """A Cornish-Fisher guess, stepped to the least count whose CDF reaches the level."""
    z = special.ndtri(level)
    guess = rate + z * np.sqrt(rate) + np.minimum(rate, 1) * (z**2 - 1) / 6
    count = np.maximum(np.round(guess), 0)
    flat, rates, levels = (
        np.broadcast_to(a, count.shape).ravel() for a in (count, rate, level)
    )
    flat = flat.copy()
    open_ = too_low = np.flatnonzero(rates < _LARGEST_COUNT)
    while len(
        too_low := too_low[special.pdtr(flat[too_low], rates[too_low]) < levels[too_low]]
    ):
        flat[too_low] += 1
    while len(open_ := open_[special.pdtr(flat[open_] - 1, rates[open_]) >= levels[open_]]):
        flat[open_] -= 1
    return flat.reshape(count.shape)


@dataclass(frozen=True)
class Poisson(QuasiLikelihood, LogLink):
    """y ~ Poisson(exp(eta)). An exposure t enters as offset(log(t))."""

    name = "poisson"
    title = "Poisson counts, log link"
    support = "whole numbers from 0 to 1e10"

    def is_in_support(self, y: Array) -> Array:
        return (y >= 0) & (y <= _LARGEST_COUNT) & (y == np.round(y))

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        return y * eta - bounded_exp(eta) - special.gammaln(y + 1)

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        return np.where(y < 0, 0, special.pdtr(y, bounded_exp(eta)))

    def quantile_function(self, levels: Array, aux: Aux) -> Callable[[Array], Array]:
        return lambda eta: _quantile(levels, bounded_exp(eta))

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        rate = bounded_exp(eta)
        return np.where(
            rate < _LARGEST_COUNT, rng.poisson(np.minimum(rate, _LARGEST_COUNT)), rate
        )

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        rate = bounded_exp(eta)
        return y[:, None] - rate, rate[..., None]

    def largest_curvature(self, y: Array, aux: Aux) -> float:
        return float(y.max())

    def weighted_response(self, y: Array, offset: Array, weight: Array) -> tuple[Array, Array]:
        return weight * y, offset + np.log(weight)

    def quasi_weights(self, y: Array, eta: Array) -> Array:
        return 1 / (1 + self.overdispersion**2 * bounded_exp(eta))
