"""The approximate likelihood of the shrunk weights, along its principal axes."""

from dataclasses import dataclass

import numpy as np

from .._arrays import Array
from .._model import Likelihood, Sites
from .normal import inverse_root, quadratic


@dataclass(frozen=True)
class Spectrum:
    """exp(h'w - w'Hw / 2) with the intercepts integrated out; H = V diag(values) V'.

    Given the shrunk weights w, the intercepts have mean centre + slope w, and this
    covariance.
    """

    H: Array
    h: Array
    values: Array
    V: Array
    centre: Array
    slope: Array
    covariance: Array

    @classmethod
    def of(cls, likelihood: Likelihood, sites: Sites) -> "Spectrum":
        curvature, pull = quadratic(likelihood, sites)
        precision, shift = likelihood.prior(0.0)
        curvature, pull = curvature + np.diag(precision), pull + shift
        p = likelihood.intercepts
        root = inverse_root(curvature[:p, :p])
        covariance = root.T @ root
        slope = -covariance @ curvature[:p, p:]
        reduced = curvature[p:, p:] + curvature[p:, :p] @ slope
        reduced = (reduced + reduced.T) / 2
        values, vectors = np.linalg.eigh(reduced)
        return cls(
            H=reduced,
            h=pull[p:] + slope.T @ pull[:p],
            values=np.maximum(values, 0),
            V=vectors,
            centre=covariance @ pull[:p],
            slope=slope,
            covariance=covariance,
        )

    def determined(self, log_alpha: float) -> Array:
        """For each axis, the share of its posterior precision that the data give."""
        return self.values / (self.values + np.exp(log_alpha))

    def mean(self, log_alpha: float) -> tuple[Array, Array]:
        """The approximate posterior mean of the intercepts and of the other weights."""
        w = self.V @ (self.V.T @ self.h / (self.values + np.exp(log_alpha)))
        return self.centre + self.slope @ w, w
