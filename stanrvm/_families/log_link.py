"""What the families whose mean is exp(eta) share."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux
from .family import Family
from .links import Log, bounded_exp


@dataclass(frozen=True)
class LogLink(Family):
    link = "log"
    canonical = Log()

    def mean(self, eta: Array, aux: Aux) -> Array:
        return bounded_exp(eta)

    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        # A subsample can be all zeros.
        return np.array(
            [np.log(max(float(count @ y), 1e-9)) - special.logsumexp(offset, b=count)]
        )
