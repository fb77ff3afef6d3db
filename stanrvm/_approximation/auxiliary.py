"""The normal approximation to the auxiliary parameters, jointly with the weights."""

from dataclasses import dataclass

import numpy as np

from .._families.auxiliary import Aux
from .._model.problem import Problem
from .._support.arrays import Array
from .normal import inverse_root

#: Integrating the weights out leaves at least this share of the precision, along any axis.
_LEAST_LEFT = 0.01


@dataclass(frozen=True)
class AuxNormal:
    """The normal approximation of the steps t from the inferred parameters' mode,
    unconstrained.
    """

    #: Their covariance is root' root.
    root: Array
    #: (weight, parameter): how the weights' mean follows t.
    slope: Array

    @classmethod
    def of(
        cls,
        problem: Problem,
        aux: Aux,
        eta: Array,
        columns: Array,
        root: Array,
        residual_dof: float,
    ) -> "AuxNormal":
        """Approximate the parameters' posterior at their mode.

        Given `aux`, the weights of `columns` have covariance root' root, and mean eta.
        """
        estimator, y, count = problem.estimator, problem.y, problem.count
        aux_root = inverse_root(estimator.precision(y, eta, count, aux, residual_dof))
        cross = root @ (columns.T @ (count[:, None] * estimator.coupling(y, eta, aux)))
        if cross.any():
            shared, axes = np.linalg.eigh((cross @ aux_root.T).T @ (cross @ aux_root.T))
            aux_root = axes / np.sqrt(np.maximum(1 - shared, _LEAST_LEFT)) @ axes.T @ aux_root
        return cls(aux_root, root.T @ cross)

    @classmethod
    def none(cls, weights: int) -> "AuxNormal":
        return cls(np.empty((0, 0)), np.empty((weights, 0)))
