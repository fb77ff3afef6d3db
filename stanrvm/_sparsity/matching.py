"""The coefficients whose mean predictions are nearest a target's, with their signs given.

It is Newton's method, with each output's step taken alone. A step that would give a coefficient
the wrong sign is a non-negative least squares problem.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from .._families.links import CanonicalLink
from .._support.arrays import Array

#: A guard against an endless loop. With one output, far fewer are taken.
_MOST_STEPS = 50


@dataclass(frozen=True)
class Target:
    link: CanonicalLink
    #: The mean to be matched, and what the columns leave out of eta; as (row, output).
    mean: Array
    offset: Array
    #: Each row's share of the total weight.
    share: Array
    #: How nearly a column may repeat the others.
    ridge: float

    def divergence(self, phi: Array, coefficients: Array) -> float:
        """The mean Kullback-Leibler divergence from the target."""
        eta = phi @ coefficients + self.offset
        return max(float(self.share @ self.link.divergence(self.mean, eta)), 0)

    def derivatives(self, eta: Array, spread: Array | float = 0.0) -> tuple[Array, Array]:
        """Minus the divergence's slope in eta, and its curvature, as (row, output).

        Predictions are averaged over `spread`, which is (row, draw, output).
        """
        mean, jacobian = self.link.expected_mean((eta + self.offset)[:, None] + spread)
        slope = np.maximum(np.diagonal(jacobian, axis1=1, axis2=2), 1e-12)
        return self.share[:, None] * (self.mean - mean), self.share[:, None] * slope

    def regularised(self, hessian: Array) -> Array:
        diagonal = np.diagonal(hessian, axis1=-2, axis2=-1)[..., None]
        return hessian + (self.ridge**2 + 1e-3 * self.ridge * diagonal) * np.eye(
            diagonal.shape[-2]
        )

    def matched(
        self,
        phi: Array,
        signs: Array,
        start: Array,
        tolerance: float,
        spread: Array | float = 0.0,
    ) -> Array:
        """The matching coefficients as (column, output), from a `start` that has the signs.

        The first column is the intercept. `signs` are for the rest: each is 1 or -1, or all are
        0 and the coefficients are free. It stops when a step would gain under `tolerance`.
        """
        current = start
        residual, curvature = self.derivatives(phi @ current, spread)
        for _ in range(_MOST_STEPS):
            gradient = phi.T @ residual
            hessians = self.regularised((phi.T * curvature.T[:, None]) @ phi)
            goal = current + np.linalg.solve(hessians, gradient.T[..., None])[..., 0].T
            for k in np.flatnonzero((signs * goal[1:] < 0).any(axis=0)):
                goal[:, k] = _nearest_with_signs(goal[:, k], hessians[k], signs[:, k])
            step = goal - current
            if (descent := (step * gradient).sum()) < tolerance:
                return goal if goal.shape[1] == 1 else current + step / 2
            while True:
                residual, curvature = self.derivatives(phi @ (current + step), spread)
                # The objective is convex, so a step has overshot when its slope has turned.
                if (residual * (phi @ step)).sum() >= -descent / 2:
                    break
                step, descent = step / 2, descent / 2
            current = current + step
        return current


def _nearest_with_signs(free: Array, hessian: Array, signs: Array) -> Array:
    """The point nearest `free`, in the Hessian's norm, whose later entries have the signs."""
    root = np.linalg.cholesky(hessian).T
    rest = signs * nnls(root[1:, 1:] * signs, root[1:] @ free, maxiter=100 * len(free))[0]
    return np.r_[free[0] - root[0, 1:] @ (rest - free[1:]) / root[0, 0], rest]
