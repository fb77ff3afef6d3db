"""Counts that vary more than a Poisson's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux, Auxiliary
from .links import bounded_exp, log_sigmoid
from .log_link import LogLink
from .observations import companion_levels, log_gamma_quantiles
from .poisson import Poisson

#: Below this bound the counts are as good as Poisson, and rounding shows in their density.
DISPERSION = Auxiliary("dispersion", shape=1, rate=1, start=0.5, lower=1e-3, is_dispersion=True)


@dataclass(frozen=True)
class NegativeBinomial(LogLink):
    """y has mean mu = exp(eta) and variance mu + (dispersion mu)^2.

    MASS's theta is 1 / dispersion^2. A prior on the dispersion can reach the Poisson's, 0.
    """

    name = "negative_binomial"
    title = "negative binomial counts, log link"
    support = Poisson.support

    @property
    def auxiliary(self) -> tuple[Auxiliary, ...]:
        return (DISPERSION,)

    def is_in_support(self, y: Array) -> Array:
        return Poisson().is_in_support(y)

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        theta = aux["dispersion"] ** -2
        logit = eta - np.log(theta)
        ways = special.gammaln(y + theta) - special.gammaln(theta) - special.gammaln(y + 1)
        return ways + y * logit + (y + theta) * log_sigmoid(-logit)

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        theta = aux["dispersion"] ** -2
        probability = special.betainc(
            theta, np.maximum(y, 0) + 1, special.expit(np.log(theta) - eta)
        )
        return np.where(y < 0, 0, probability)

    def quantile_function(self, levels: Array, aux: Aux) -> Callable[[Array], Array]:
        """A gamma mixture of Poissons, at the points of a lattice. Over many draws that has
        the same distribution as the quantiles, and it is many times quicker."""
        errors = log_gamma_quantiles(levels, aux["dispersion"] ** -2)
        poisson = Poisson().quantile_function(companion_levels(levels), {})
        return lambda eta: poisson(eta + errors)

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        theta = aux["dispersion"] ** -2
        with np.errstate(divide="ignore"):
            errors = np.log(rng.gamma(theta, 1 / theta, eta.shape))
        return Poisson().simulate(eta + errors, {}, rng)

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        theta, y = aux["dispersion"] ** -2, y[:, None]
        p, q = special.expit(eta - np.log(theta)), special.expit(np.log(theta) - eta)
        return y * q - theta * p, ((y + theta) * p * q)[..., None]

    def largest_curvature(self, y: Array, aux: Aux) -> float:
        return float(min(y.max(), np.min(aux["dispersion"]) ** -2))

    def stan_response(self, y: Array, count: Array) -> Array:
        _, first, which = np.unique(y, return_index=True, return_inverse=True)
        totals = np.bincount(first[which], count, len(y))
        return np.column_stack([y, totals])

    def derived(self, aux: Aux) -> dict[str, Array]:
        return {"theta": aux["dispersion"] ** -2}

    def information(self, y: Array, eta: Array, aux: Aux) -> Array:
        return 1 / (bounded_exp(-eta) + aux["dispersion"] ** 2)

    def widened(self, aux: Aux, variance: float) -> tuple[dict[str, Array], float]:
        return {"dispersion": np.sqrt(aux["dispersion"] ** 2 + variance)}, variance / 2
