"""Positive amounts, whose noise is in proportion to their mean."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux
from .links import bounded_exp
from .log_link import LogLink
from .log_spread import LARGEST, SMALLEST, LogSpread
from .observations import log_gamma_quantiles


@dataclass(frozen=True)
class Gamma(LogSpread, LogLink):
    """y ~ Gamma with mean exp(eta) and coefficient of variation cv. Its shape is 1 / cv^2."""

    name = "gamma"
    title = "gamma amounts, log link"
    support = "numbers above 0"
    spread = "cv"

    def is_in_support(self, y: Array) -> Array:
        return (y >= SMALLEST) & (y <= LARGEST)

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        shape, error = aux["cv"] ** -2, np.log(y) - eta
        constant = shape * np.log(shape) - special.gammaln(shape)
        return shape * (error - bounded_exp(error)) + constant - np.log(y)

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        shape = aux["cv"] ** -2
        return special.gammainc(shape, shape * np.maximum(y, 0) * bounded_exp(-eta))

    def quantile_function(self, levels: Array, aux: Aux) -> Callable[[Array], Array]:
        errors = log_gamma_quantiles(levels, aux["cv"] ** -2)
        return lambda eta: bounded_exp(eta + errors)

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        shape = aux["cv"] ** -2
        return bounded_exp(eta) * rng.gamma(shape, 1 / shape, eta.shape)

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        shape, ratio = aux["cv"] ** -2, bounded_exp(np.log(y)[:, None] - eta)
        return shape * (ratio - 1), (shape * ratio)[..., None]

    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        return np.array([special.logsumexp(np.log(y) - offset, b=count / count.sum())])

    def stan_response(self, y: Array, count: Array) -> Array:
        return np.log(y)[:, None]

    def derived(self, aux: Aux) -> dict[str, Array]:
        return {"shape": aux["cv"] ** -2}

    def information(self, y: Array, eta: Array, aux: Aux) -> Array:
        return np.full(len(eta), aux["cv"] ** -2)

    def widened(self, aux: Aux, variance: float) -> tuple[dict[str, Array], float]:
        return {"cv": np.sqrt(aux["cv"] ** 2 + variance)}, variance / 2
