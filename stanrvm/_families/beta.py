"""Shares, strictly between 0 and 1."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux, Auxiliary
from .family import Family
from .links import Logit
from .observations import companion_levels, log_gamma_quantiles

#: The lower bound keeps the posterior proper when the data have no noise.
DISPERSION = Auxiliary("dispersion", shape=1, rate=1, start=0.3, lower=1e-3, is_dispersion=True)
#: The nearest that a double comes to each end, less a margin for rounding.
_SMALLEST, _LARGEST = 1e-100, 1 - 1e-15


def shapes(eta: Array, aux: Aux) -> tuple[Array, Array]:
    """The distribution's two usual parameters."""
    phi = aux["dispersion"] ** -2
    return phi * special.expit(eta) + _SMALLEST, phi * special.expit(-eta) + _SMALLEST


@dataclass(frozen=True)
class Beta(Family):
    """y has mean m = 1 / (1 + exp(-eta)) and variance m (1 - m) / (1 + phi).

    phi, the precision of R's betareg and of brms, is 1 / dispersion^2.
    """

    name = "beta"
    title = "beta shares, logit link"
    link = "logit"
    canonical = Logit()
    support = "numbers between 0 and 1, and on neither"
    is_discrete = False
    explains_link = False

    @property
    def auxiliary(self) -> tuple[Auxiliary, ...]:
        return (DISPERSION,)

    def is_in_support(self, y: Array) -> Array:
        return (y >= _SMALLEST) & (y <= _LARGEST)

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        a, b = shapes(eta, aux)
        return (a - 1) * np.log(y) + (b - 1) * np.log1p(-y) - special.betaln(a, b)

    def mean(self, eta: Array, aux: Aux) -> Array:
        return special.expit(eta)

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        return special.betainc(*shapes(eta, aux), np.clip(y, 0, 1))

    def quantile_function(self, levels: Array, aux: Aux) -> Callable[[Array], Array]:
        """The first of two gamma variables over their sum, at the points of a lattice."""
        others = companion_levels(levels)

        def observations(eta: Array) -> Array:
            a, b = shapes(eta, aux)
            errors = log_gamma_quantiles(levels, a) - log_gamma_quantiles(others, b)
            return special.expit(eta + errors)

        return observations

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        return np.clip(rng.beta(*shapes(eta, aux)), _SMALLEST, _LARGEST)

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        """The curvature is the larger of the observed information and the expected."""
        a, b = shapes(eta, aux)
        surprise = special.logit(y)[:, None] - special.digamma(a) + special.digamma(b)
        score = a * b / (a + b) * surprise
        excess = np.maximum(score * (a - b) / (a + b), 0)
        return score, (_fisher_information(a, b) + excess)[..., None]

    def largest_curvature(self, y: Array, aux: Aux) -> float:
        return 1 + float(np.min(aux["dispersion"])) ** -2 / 4

    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        """The mean share's logit, with the mean's slope in the offset taken to first order."""
        start = special.logit(np.average(y, weights=count)) - np.average(offset, weights=count)
        mean = special.expit(start + offset)
        step = count @ (y - mean) / (count @ (mean * (1 - mean)))
        return np.array([start + np.clip(step, -1, 1)])

    def stan_response(self, y: Array, count: Array) -> Array:
        return np.column_stack([np.log(y), np.log1p(-y)])

    def derived(self, aux: Aux) -> dict[str, Array]:
        return {"phi": aux["dispersion"] ** -2}

    def information(self, y: Array, eta: Array, aux: Aux) -> Array:
        return _fisher_information(*shapes(eta, aux))

    def widened(self, aux: Aux, variance: float) -> tuple[dict[str, Array], float]:
        """Widen the dispersion to absorb a variance in eta.

        At a mean of a half, logit(y) has a variance of about 4 dispersion^2.
        """
        return {"dispersion": np.sqrt(aux["dispersion"] ** 2 + variance / 4)}, 0.0


def _fisher_information(a: Array, b: Array) -> Array:
    return (a * b / (a + b)) ** 2 * (_trigamma(a) + _trigamma(b))


def _trigamma(x: Array) -> Array:
    """The trigamma function, by two steps of its recurrence and then its asymptotic series.

    It is too large by 0.1% at most, and many times quicker than SciPy's.
    """
    r = 1 / (x + 2)
    return x**-2 + (x + 1) ** -2 + r * (1 + r * (1 / 2 + r / 6))
