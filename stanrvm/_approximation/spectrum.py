"""The approximate likelihood of the shrunk weights, along its principal axes."""

from dataclasses import dataclass

import numpy as np

from .._families.sites import Sites
from .._model.problem import Problem
from .._support.arrays import Array
from .normal import SiteLikelihood, inverse_root


@dataclass(frozen=True)
class Spectrum:
    """exp(h'w - w'Hw / 2) with the fixed-prior weights integrated out; H = V diag(values) V'.

    Given the shrunk weights w, the fixed-prior ones have mean centre + slope w, and this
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
    def of(cls, problem: Problem, sites: Sites) -> "Spectrum":
        curvature, pull = SiteLikelihood(problem, sites).quadratic
        precision, shift = problem.prior(0.0)
        curvature, pull = curvature + np.diag(precision), pull + shift
        p = problem.fixed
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
        """The approximate posterior mean of the fixed-prior weights, and of the shrunk ones."""
        w = self.V @ (self.V.T @ self.h / (self.values + np.exp(log_alpha)))
        return self.centre + self.slope @ w, w
