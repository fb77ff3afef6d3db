"""The approximate likelihood of the shrunk weights, along its principal axes."""

from dataclasses import dataclass

import numpy as np

from .._families.sites import Sites
from .._model.problem import Problem
from .._support.arrays import Array
from .normal import inverse_root, quadratic


@dataclass(frozen=True)
class Spectrum:
    """exp(h'w - w'Hw / 2) with the fixed-prior weights integrated out; H = V diag(values) V'.

    Given the shrunk weights w, the fixed-prior ones have mean centre + slope w, and this
    covariance. Any lines are held at `line_centre`, and w is the other shrunk weights.
    """

    H: Array
    h: Array
    values: Array
    V: Array
    centre: Array
    slope: Array
    covariance: Array
    #: The curvature between w and the lines; and the lines' own, and their h, with w
    #: integrated out.
    coupling: Array
    line_H: Array
    line_h: Array
    line_centre: Array

    @classmethod
    def of(
        cls, problem: Problem, sites: Sites, log_alpha: float, line_centre: Array | None = None
    ) -> "Spectrum":
        """By default the lines are held at their mean, under this common log precision."""
        curvature, pull = quadratic(problem, sites)
        precision, shift = problem.prior(0.0)
        curvature, pull = curvature + np.diag(precision), pull + shift
        p = problem.fixed
        root = inverse_root(curvature[:p, :p])
        covariance = root.T @ root
        slope = -covariance @ curvature[:p, p:]
        reduced = curvature[p:, p:] + curvature[p:, :p] @ slope
        reduced = (reduced + reduced.T) / 2
        h, s = pull[p:] + slope.T @ pull[:p], problem.shrunk - len(problem.lines)
        values, vectors = np.linalg.eigh(reduced[:s, :s])
        values, coupling, alpha = np.maximum(values, 0), reduced[:s, s:], np.exp(log_alpha)
        response = vectors @ (vectors.T @ coupling / (values + alpha)[:, None])
        line_H, line_h = reduced[s:, s:] - coupling.T @ response, h[s:] - h[:s] @ response
        if line_centre is None:
            line_centre = np.linalg.solve(line_H + np.diag(alpha * problem.lines), line_h)
        return cls(
            H=reduced[:s, :s],
            h=h[:s] - coupling @ line_centre,
            values=values,
            V=vectors,
            centre=covariance @ pull[:p],
            slope=slope,
            covariance=covariance,
            coupling=coupling,
            line_H=line_H,
            line_h=line_h,
            line_centre=line_centre,
        )

    def determined(self, log_alpha: float) -> Array:
        """For each axis, the share of its posterior precision that the data give."""
        return self.values / (self.values + np.exp(log_alpha))

    def mean(self, log_alpha: float) -> tuple[Array, Array]:
        """The approximate posterior mean of the fixed-prior weights, and of the shrunk ones."""
        w = self.V @ (self.V.T @ self.h / (self.values + np.exp(log_alpha)))
        return self.centre + self.slope @ np.r_[w, self.line_centre], w
