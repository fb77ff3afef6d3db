"""t = X w + e, where w and e are standard normal: any normal approximation, whitened."""

from functools import cached_property

import numpy as np
from scipy.linalg import blas

from .._support.arrays import Array
from .._support.progress import checkpoint
from .group_precision import GroupPrecision
from .normal import inverse_root


def _times(lower: Array, matrix: Array) -> Array:
    product: Array = blas.dtrmm(1.0, lower, matrix, lower=1)
    return product


class LinearModel:
    """The posterior of w, by way of the rows or of the columns, whichever are fewer.

    C = I + X X' is the covariance of t.
    """

    def __init__(self, x: Array, t: Array) -> None:
        checkpoint()
        self.x, self.t, self.is_wide = x, t, x.shape[1] > len(x)
        square = x @ x.T if self.is_wide else x.T @ x
        square.flat[:: len(square) + 1] += 1 + 1e-14 * np.trace(square)
        self.root = inverse_root(square)
        if self.is_wide:
            self.residual = self.root.T @ (self.root @ t)
            self.mean = x.T @ self.residual
        else:
            self.mean = self.root.T @ (self.root @ (x.T @ t))
            self.residual = t - x @ self.mean

    @cached_property
    def _spread(self) -> Array:
        return _times(self.root, self.x if self.is_wide else self.x.T)

    def fitted(self) -> Array:
        """The posterior mean of each row's X w."""
        return self.x @ self.mean

    def leverage(self) -> Array:
        """The posterior variance of each row's X w."""
        if self.is_wide:
            return 1 - np.einsum("ij,ij->j", self.root, self.root)
        return np.einsum("ij,ij->j", self._spread, self._spread)

    def covariances(self, groups: Array) -> Array:
        """For each row of `groups`, the posterior covariance of the weights that it lists."""
        own = (self._spread if self.is_wide else self.root).T[groups]
        products = own @ own.transpose(0, 2, 1)
        return np.eye(groups.shape[1]) - products if self.is_wide else products

    def weights(self, targets: Array) -> Array:
        """The posterior mean of w, were each column of `targets` t."""
        if self.is_wide:
            return self.x.T @ self.solve(targets)
        return self.root.T @ (self._spread @ targets)

    def solve(self, columns: Array) -> Array:
        """C^-1 columns."""
        if self.is_wide:
            return self.root.T @ (self.root @ columns)
        return columns - self._spread.T @ (self._spread @ columns)


class GroupedModel(LinearModel):
    """t = X w + Z b + e, with the group effects b integrated out, so that C is wider.

    What the effects leave of any column, stacked on their own prior's residuals, makes a
    plain linear model with the same posterior of w.
    """

    def __init__(self, x: Array, t: Array, precision: GroupPrecision) -> None:
        self.x, self.t, self.precision = x, t, precision
        self._whitening = np.sqrt(precision.weight)[:, None]
        self._plain = LinearModel(self._stacked(x), self._stacked(t[:, None])[:, 0])
        self.mean, self.residual = self._plain.mean, self._plain.residual[: len(t)]

    def _stacked(self, columns: Array) -> Array:
        Z, prior = self.precision.groups.Z, self.precision.prior
        effects = self.precision.solve(Z.T @ (self._whitening * columns))
        left = columns - self._whitening * (Z @ effects)
        return np.vstack([left, np.sqrt(prior)[:, None] * effects])

    @cached_property
    def _leverage(self) -> Array:
        return self._plain.leverage()

    def fitted(self) -> Array:
        return self.t - self.residual

    def leverage(self) -> Array:
        own = self.precision.weight * self.precision.row_variance()
        return self._leverage[: len(self.t)] + own

    def covariances(self, groups: Array) -> Array:
        return self._plain.covariances(groups)

    def weights(self, targets: Array) -> Array:
        return self._plain.weights(self._stacked(targets))

    def solve(self, columns: Array) -> Array:
        return self._plain.solve(self._stacked(columns))[: len(self.t)]

    def next_group_sd(self) -> Array:
        precision, rows = self.precision, len(self.t)
        effects = self._plain.residual[rows:] / np.sqrt(precision.prior)
        determined = precision.determined(self._leverage[rows:] / precision.prior)
        return precision.next_sd(effects, determined)
