"""Counts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux
from .family import Family

#: A trial step, or a row far from the data, must not overflow. No count comes near this.
_LARGEST_ETA = 300.0
#: Above this, rounding shows in the log likelihood, and a count is as good as normal.
_LARGEST_COUNT = 1e10


def _rate(eta: Array) -> Array:
    return np.exp(np.minimum(eta, _LARGEST_ETA))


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
class Poisson(Family):
    """y ~ Poisson(exp(eta)). An exposure t enters as offset(log(t))."""

    name = "poisson"
    title = "Poisson counts, log link"
    link = "log"
    support = "whole numbers from 0 to 1e10"

    def is_in_support(self, y: Array) -> Array:
        return (y >= 0) & (y <= _LARGEST_COUNT) & (y == np.round(y))

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        return y * eta - _rate(eta) - special.gammaln(y + 1)

    def mean(self, eta: Array, aux: Aux) -> Array:
        return _rate(eta)

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        return np.where(y < 0, 0, special.pdtr(y, _rate(eta)))

    def quantile_function(self, levels: Array, aux: Aux) -> Callable[[Array], Array]:
        return lambda eta: _quantile(levels, _rate(eta))

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        rate = _rate(eta)
        return np.where(
            rate < _LARGEST_COUNT, rng.poisson(np.minimum(rate, _LARGEST_COUNT)), rate
        )

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        rate = _rate(eta)
        return y[:, None] - rate, rate[..., None]

    def largest_curvature(self, y: Array, aux: Aux) -> float:
        return float(y.max())

    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        # A subsample can be all zeros.
        return np.array(
            [np.log(max(float(count @ y), 1e-9)) - special.logsumexp(offset, b=count)]
        )

    def expected_mean(self, eta: Array) -> tuple[Array, Array]:
        mean = _rate(eta).mean(axis=1)
        return mean, mean[..., None]

    def divergence(self, mean: Array, eta: Array) -> Array:
        return (_rate(eta) - mean * (1 + eta) - special.entr(mean))[:, 0]
