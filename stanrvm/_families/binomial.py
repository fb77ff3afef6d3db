"""Successes out of a known number of trials."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux
from .bernoulli import Bernoulli
from .links import Logit, log_sigmoid
from .logistic import LARGEST_CURVATURE
from .overdispersion import QuasiLikelihood

#: Above this, rounding shows in the log likelihood.
_MOST_TRIALS = 1e10


@dataclass(frozen=True)
class Binomial(QuasiLikelihood):
    """The binomial family.

    Each trial succeeds with probability 1 / (1 + exp(-eta)), which is the `mean`.

    The last axis of y has the successes, then the failures.
    """

    name = "binomial"
    title = "binomial, logit link"
    link = "logit"
    canonical = Logit()
    support = "whole numbers from 0 to 1e10"
    call = "cbind"
    has_trials = True

    def is_in_support(self, y: Array) -> Array:
        return np.all((y >= 0) & (y <= _MOST_TRIALS) & (y == np.round(y)), axis=1)

    def observed(self, y: Array) -> Array:
        return y[..., 0] / y.sum(axis=-1)

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        successes, trials = y[..., 0], y.sum(axis=-1)
        ways = -special.betaln(successes + 1, y[..., 1] + 1) - np.log1p(trials)
        return ways + successes * eta + trials * log_sigmoid(-eta)

    def mean(self, eta: Array, aux: Aux) -> Array:
        return special.expit(eta)

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        successes, failures = y[..., 0], y[..., 1]
        probability = special.betainc(failures, successes + 1, special.expit(-eta))
        return np.where(successes < 0, 0, np.where(failures < 1, 1, probability))

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        """Simulate one trial for each linear predictor."""
        return Bernoulli().simulate(eta, aux, rng)

    def replicate(self, y: Array, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        trials = y.sum(axis=-1).astype(np.int64)
        return rng.binomial(trials, special.expit(eta)) / trials

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        p, q = special.expit(eta), special.expit(-eta)
        return y[:, :1] * q - y[:, 1:] * p, (y.sum(axis=1)[:, None] * p * q)[..., None]

    def largest_curvature(self, y: Array, aux: Aux) -> float:
        return LARGEST_CURVATURE * float(y.sum(axis=1).max())

    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        outcomes, counts = np.tile([1.0, 0.0], len(y)), (count[:, None] * y).ravel()
        return Bernoulli().intercept(outcomes, np.repeat(offset, 2), counts)

    def weighted_response(self, y: Array, offset: Array, weight: Array) -> tuple[Array, Array]:
        return weight[:, None] * y, offset

    def quasi_weights(self, y: Array, eta: Array) -> Array:
        correlation = self.overdispersion**2 / (1 + self.overdispersion**2)
        return 1 / (1 + correlation * (y.sum(axis=1) - 1))

    def information(self, y: Array, eta: Array, aux: Aux) -> Array:
        return self.derivatives(y, eta[:, None], aux)[1][:, 0, 0]
