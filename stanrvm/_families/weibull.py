"""Lifetimes whose hazard is a power of the time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux
from .lifetime import Lifetime
from .links import bounded_exp

#: Those among which the best constant's own scale is sought.
_SCALES = np.geomspace(0.01, 10, 91)


@dataclass(frozen=True)
class Weibull(Lifetime):
    """log(T) = eta + scale * log(E), with E standard exponential, as in R's survreg."""

    name = "weibull"
    title = "Weibull lifetimes, on log time"
    spread = "scale"
    error_mean, error_variance = -np.euler_gamma, np.pi**2 / 6

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        log_time, scale = np.log(y[..., 0]), aux["scale"]
        z = (log_time - eta) / scale
        return y[..., 1] * (z - np.log(scale) - log_time) - bounded_exp(z)

    def mean(self, eta: Array, aux: Aux) -> Array:
        return bounded_exp(eta + special.gammaln(1 + aux["scale"]))

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        with np.errstate(divide="ignore"):
            return -np.expm1(-bounded_exp((np.log(y[..., 0]) - eta) / aux["scale"]))

    def quantile_function(self, levels: Array, aux: Aux) -> Callable[[Array], Array]:
        errors = aux["scale"] * np.log(-np.log1p(-levels))
        return lambda eta: bounded_exp(eta + errors)

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        return bounded_exp(eta - aux["scale"] * rng.gumbel(size=eta.shape))

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        scale = aux["scale"]
        hazard = bounded_exp((np.log(y[:, :1]) - eta) / scale)
        return (hazard - y[:, 1:]) / scale, (hazard / scale**2)[..., None]

    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        """The best constant, by the profile likelihood of the scale.

        Given the scale it has a closed form. A fold with no event is given half of one.
        """
        log_time, ended = np.log(y[:, 0]) - offset, count * y[:, 1]
        events = max(ended.sum(), 0.5)
        best = np.array(
            [s * special.logsumexp(log_time / s, b=count / events) for s in _SCALES]
        )
        profile = (ended @ log_time - ended.sum() * best) / _SCALES - _SCALES
        return best[[np.argmax(profile - (ended.sum() - 1) * np.log(_SCALES))]]
