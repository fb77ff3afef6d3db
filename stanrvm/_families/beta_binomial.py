"""Successes that vary more than a binomial's. A binomial fit learns its kernel under this."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux, Auxiliary
from .beta import DISPERSION, shapes
from .binomial import Binomial


@dataclass(frozen=True)
class BetaBinomial(Binomial):
    """The beta-binomial family.

    Each row's probability is a `Beta` variable with mean 1 / (1 + exp(-eta)).

    It has only what fitting needs: no prediction is made from it.
    """

    @property
    def auxiliary(self) -> tuple[Auxiliary, ...]:
        return (DISPERSION,)

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        (a, b), successes, failures = shapes(eta, aux), y[..., 0], y[..., 1]
        ways = -special.betaln(successes + 1, failures + 1) - np.log1p(successes + failures)
        return ways + special.betaln(successes + a, failures + b) - special.betaln(a, b)

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        """The curvature is that of the quasi-likelihood."""
        (a, b), trials = shapes(eta, aux), y.sum(axis=1, keepdims=True)
        slope = a * b / (a + b)
        rise = special.digamma(y[:, :1] + a) - special.digamma(a)
        fall = special.digamma(y[:, 1:] + b) - special.digamma(b)
        curvature = trials * slope / (a + b) * (1 + a + b) / (trials + a + b)
        return slope * (rise - fall), curvature[..., None]
