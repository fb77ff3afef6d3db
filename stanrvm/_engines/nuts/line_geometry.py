"""The data that shape the sampler's path for the lines: stan/data/line_geometry.stan."""

from typing import Any

import numpy as np
from scipy import special

from ..._approximation.normal import inverse_root
from ..._approximation.spectrum import Spectrum
from ..._model.problem import LINE_SPREAD, Problem
from ..._support.arrays import Array
from ...priors import Hierarchical, Prior

#: The lines are decorrelated along the axes whose variance is off by more than this factor.
_UNEVEN = 1.5
#: A line's log precision is half centred when its squared z-score is this large.
_HALF_CENTRED = 12.0
#: Grids for a standard normal z, for the sd of the lines' log precisions, and for rho and tau
#: as Stan has them.
_Z, _SDS, _U = np.linspace(-6, 6, 97), np.linspace(0, 12, 49), np.linspace(-4, 5, 91)


class LineGeometry:
    """Each line's approximate likelihood is its cavity: all other weights integrated out."""

    def __init__(
        self, here: Spectrum, problem: Problem, prior: Prior, log_alpha: float
    ) -> None:
        self.centre, self.prior, self.log_alpha = here.line_centre, prior, log_alpha
        alpha = np.exp(log_alpha) * problem.lines
        root = inverse_root(here.line_H + np.diag(alpha))
        variance = np.einsum("ij,ij->j", root, root)
        self.correlation = root.T @ root / np.sqrt(np.outer(variance, variance))
        self.precision = np.maximum(1 / variance - alpha, 1e-9 * alpha)
        self.pull = self.centre / variance

    def data(self) -> dict[str, Any]:
        values, axes = np.linalg.eigh(self.correlation)
        is_uneven = np.abs(np.log(values)) > np.log(_UNEVEN)
        squares = self.pull**2 / self.precision
        centre, root = self._spread()
        return {
            # The precision that a line's own evidence favours, or near it.
            "line_estimate": np.log(self.precision / np.maximum(squares - 1, 1)),
            "line_information": squares**2 / (squares**2 + _HALF_CENTRED**2),
            "line_lambda": self.precision,
            "line_pull": self.pull,
            "Q": int(is_uneven.sum()),
            "line_U": axes[:, is_uneven],
            "line_gain": np.sqrt(values[is_uneven]) - 1,
            "line_centre": self.centre,
            "spread_centre": centre,
            "spread_root": root[np.tril_indices(2)],
        }

    def _spread(self) -> tuple[Array, Array]:
        """The mean of unconstrained rho and tau and their covariance's root."""
        if not len(self.pull) or not isinstance(self.prior, Hierarchical):
            return np.zeros(2), np.eye(2)
        u_rho, u_tau = (each.ravel() for each in np.meshgrid(_U, _U))
        t = np.logaddexp(0, u_tau)
        sd = LINE_SPREAD * self.prior.tau_scale * t * np.sqrt(special.ndtr(-u_rho))
        log_prior = u_tau - t - (u_rho**2 + t**2) / 2
        chances = special.softmax(log_prior + np.interp(sd, _SDS, self._log_evidence()))
        points = np.array([u_rho, u_tau])
        covariance = np.cov(points, aweights=chances, bias=True) + 0.01 * np.eye(2)
        return points @ chances, np.linalg.cholesky(covariance)

    def _log_evidence(self) -> Array:
        """For each sd of the grid."""
        total, squares = np.empty(len(_SDS)), (self.pull**2 / self.precision)[:, None]
        for position, sd in enumerate(_SDS):
            odds = self.precision[:, None] * np.exp(-self.log_alpha - sd * _Z)
            logs = -(squares / (1 + odds) + np.log1p(odds) + _Z**2) / 2
            top = logs.max(axis=1, keepdims=True)
            total[position] = top.sum() + np.log(np.exp(logs - top).sum(axis=1)).sum()
        return total
