"""Estimating a family's auxiliary parameters, for expectation propagation and Laplace's method.

Gradients, curvatures and precisions are in the unconstrained parameters.
"""

from typing import Protocol

import numpy as np

from .._support.arrays import Array
from .auxiliary import Aux, Auxiliary, for_rows
from .quadrature_nodes import COARSE

#: The spacing of finite differences in an unconstrained parameter: small beside its posterior
#: sd on a few thousand rows, and large enough that a second difference is not rounding error.
_SPACING = 1e-2


class Likelihood(Protocol):
    """What estimation needs of a family."""

    @property
    def auxiliary(self) -> tuple[Auxiliary, ...]: ...
    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array: ...
    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]: ...
    def intercept(self, y: Array, offset: Array, count: Array) -> Array: ...


class Estimator:
    """Expectation-maximisation by Newton steps. A family may have closed forms instead.

    `used_dof` is the effective degrees of freedom that were fitted outside the weights.
    `ratio` is each row's dispersion over a typical row's, if they differ.
    """

    def __init__(
        self, family: Likelihood, used_dof: float = 0.0, ratio: Array | None = None
    ) -> None:
        self.family, self.used_dof, self.ratio = family, used_dof, ratio
        self.auxiliary = tuple(
            parameter.after_using(used_dof) for parameter in family.auxiliary
        )
        self.inferred = tuple(
            parameter for parameter in self.auxiliary if parameter.known is None
        )

    def start(self) -> dict[str, float]:
        return {a.name: a.start if a.known is None else a.known for a in self.auxiliary}

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        """Each row's log likelihood, for eta as (row, point)."""
        by_row = for_rows(self.auxiliary, aux, self.ratio, axes=2)
        return self.family.log_likelihood(y[:, None], eta, by_row)

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        """Each row's score and curvature, for eta as (row,)."""
        by_row = for_rows(self.auxiliary, aux, self.ratio, axes=2)
        score, curvature = self.family.derivatives(y, eta[:, None], by_row)
        return score[:, 0], curvature[:, 0, 0]

    def slopes(self, y: Array, eta: Array, weight: Array, aux: Aux) -> tuple[Array, Array]:
        """The gradient and curvature of the log likelihood, summed under (row, point) weights.

        By default it is by finite differences, for a family with one auxiliary parameter.
        """
        (parameter,) = self.inferred
        values = (parameter.moved(aux[parameter.name], k * _SPACING) for k in (-1, 0, 1))
        low, here, high = (
            float(np.vdot(weight, self.log_likelihood(y, eta, {parameter.name: v})))
            for v in values
        )
        curvature = max((2 * here - low - high) / _SPACING**2, 0)
        return np.array([(high - low) / (2 * _SPACING)]), np.array([[curvature]])

    def _posterior_slopes(
        self, y: Array, eta: Array, weight: Array, aux: Aux
    ) -> tuple[Array, Array]:
        """The gradient and curvature of the log posterior: `slopes`, plus those of the gamma
        priors.
        """
        gradient, curvature = self.slopes(y, eta, weight, aux)
        shapes = np.array([parameter.shape for parameter in self.inferred])
        rates = np.array(
            [
                parameter.rate * (aux[parameter.name] - parameter.lower)
                for parameter in self.inferred
            ]
        )
        return gradient + shapes - rates, curvature + np.diag(rates)

    def em_step(self, y: Array, eta: Array, weight: Array, aux: Aux) -> dict[str, float]:
        """One Newton step, where each row's eta takes some points with these weights."""
        if not self.inferred:
            return {}
        gradient, curvature = self._posterior_slopes(y, eta, weight, aux)
        steps = np.clip(np.linalg.solve(curvature, gradient), -1, 1)
        moves = zip(self.inferred, steps, strict=True)
        return {
            parameter.name: parameter.moved(aux[parameter.name], step)
            for parameter, step in moves
        }

    def updated(
        self, y: Array, mean: Array, variance: Array, count: Array, aux: Aux
    ) -> dict[str, float]:
        """A step towards the values with most evidence, given each eta's posterior moments."""
        nodes, weights = COARSE
        eta = mean[:, None] + np.sqrt(variance)[:, None] * nodes
        return self.em_step(y, eta, count[:, None] * weights, aux)

    def precision(
        self, y: Array, eta: Array, count: Array, aux: Aux, residual_dof: float
    ) -> Array:
        """The approximate posterior precision matrix of the inferred ones, given each eta."""
        if not self.inferred:
            return np.empty((0, 0))
        # The prior's curvature at its own mode stands in where the data are flat.
        least = np.diag([parameter.shape for parameter in self.inferred]) / 2
        return self._posterior_slopes(y, eta[:, None], count[:, None], aux)[1] + least

    def coupling(self, y: Array, eta: Array, aux: Aux) -> Array:
        """How the score for eta changes with each inferred parameter, as (row, parameter)."""
        coupling = np.empty((len(y), len(self.inferred)))
        for column, parameter in zip(coupling.T, self.inferred, strict=True):
            low, high = (
                self.derivatives(y, eta, {**aux, parameter.name: value})[0]
                for value in (
                    parameter.moved(aux[parameter.name], k * _SPACING) for k in (-1, 1)
                )
            )
            column[:] = (high - low) / (2 * _SPACING)
        return coupling
