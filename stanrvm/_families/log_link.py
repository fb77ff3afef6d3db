"""What the families whose mean is exp(eta) share."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux
from .family import Family

#: A trial step, or a row far from the data, must not overflow. No response comes near this.
_LARGEST_LOG = 300.0


def bounded_exp(values: Array) -> Array:
    return np.exp(np.minimum(values, _LARGEST_LOG))


@dataclass(frozen=True)
class LogLink(Family):
    link = "log"

    def mean(self, eta: Array, aux: Aux) -> Array:
        return bounded_exp(eta)

    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        # A subsample can be all zeros.
        return np.array(
            [np.log(max(float(count @ y), 1e-9)) - special.logsumexp(offset, b=count)]
        )

    def expected_mean(self, eta: Array) -> tuple[Array, Array]:
        mean = bounded_exp(eta).mean(axis=1)
        return mean, mean[..., None]

    def divergence(self, mean: Array, eta: Array) -> Array:
        return (bounded_exp(eta) - mean * (1 + eta) - special.entr(mean))[:, 0]
