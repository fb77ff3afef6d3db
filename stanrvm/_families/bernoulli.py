"""Two classes."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux
from .estimation import Estimator
from .family import Family
from .links import Logit, log_sigmoid
from .logistic import LARGEST_CURVATURE, LogisticSites, with_absent_classes


@dataclass(frozen=True)
class Bernoulli(Family):
    """P(y = 1) = 1 / (1 + exp(-eta)), the paper's (2.1) with y in {0, 1}."""

    name = "bernoulli"
    title = "two classes"
    link = "logit"
    canonical = Logit()
    has_classes = True
    is_logistic = True

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        return log_sigmoid((2 * y - 1) * eta)

    def mean(self, eta: Array, aux: Aux) -> Array:
        # NumPy's exp uses the processor's vector instructions, and SciPy's expit does not.
        with np.errstate(over="ignore"):
            odds: Array = np.asarray(np.negative(eta, dtype=float))
            np.exp(odds, out=odds)
        odds += 1
        return np.reciprocal(odds, out=odds)

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        return np.where(y < 1, special.expit(-eta), 1.0)

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        return (rng.random(eta.shape) < special.expit(eta)).astype(float)

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        p = special.expit(eta)
        return y[:, None] - p, (p * special.expit(-eta))[..., None]

    def largest_curvature(self, y: Array, aux: Aux) -> float:
        return LARGEST_CURVATURE

    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        totals = with_absent_classes(np.array([count @ (1 - y), count @ y]))
        return np.diff(np.log(totals)) - np.average(offset, weights=count)

    def site_rule(
        self, y: Array, offset: Array, count: Array, estimator: Estimator
    ) -> LogisticSites:
        start = np.full(len(y), self.intercept(y, offset, count)[0])
        return LogisticSites(2 * y - 1, offset, count, start)

    def stan_response(self, y: Array, count: Array) -> Array:
        return 2 * y[:, None] - 1
