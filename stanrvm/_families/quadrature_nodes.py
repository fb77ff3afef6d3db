"""Gauss-Hermite nodes and weights, for an expectation under the standard normal."""

import numpy as np

from .._support.arrays import Array


def _gauss_hermite(size: int) -> tuple[Array, Array]:
    nodes, weights = np.polynomial.hermite_e.hermegauss(size)
    return nodes, weights / weights.sum()


#: For a mean response, which is worked out for every row and draw. It gives that of a
#: lognormal with an sd of 2 on the log scale to 0.3%.
FEW = _gauss_hermite(7)
#: For a smooth function of a normal variable. It is exact for polynomials up to degree 17.
COARSE = _gauss_hermite(9)
#: For the moments of a tilted distribution, which may be skewed.
FINE = _gauss_hermite(21)
