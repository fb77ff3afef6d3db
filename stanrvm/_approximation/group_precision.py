"""The posterior precision of the group effects, given the weights: A = Z' W Z + diag(1 / sd^2).

A row lies in one group of each term, so a term's own block of A is diagonal. Eliminating the
terms in turn, the largest first, gives A = U' D U with a sparse U. That is exact for slopes
and for nested factors. Crossed factors fill in each other's blocks, and that fill is dropped.
Solutions are then made exact by conjugate gradients; variances are left approximate.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from .._model.groups import Groups
from .._support.arrays import Array, row_chunks
from .._support.progress import checkpoint

#: Of conjugate gradients. The relative error is far below the draws' Monte Carlo error.
_MOST_STEPS, _TOLERANCE = 200, 1e-7
#: About the most entries that a row of Z U^-1 has, for the size of a chunk.
_ROW_ENTRIES = 50
#: A step moves a log sd by at most this.
_LONGEST_STEP = 1.0
#: At this Fisher information about a log sd, the expected and the observed count equally.
_MANY = 30.0


class GroupPrecision:
    """The factorised precision of the group effects.

    `weight` is each row's curvature, and `sd` each term's.
    """

    def __init__(self, groups: Groups, weight: Array, sd: Array) -> None:
        self.groups, self.weight, self.sd = groups, weight, sd
        self.prior = sd[groups.term] ** -2
        #: Z' W.
        self.gather = sparse.csr_array(groups.Z.T * weight)
        left = self._gram = sparse.csr_array(self.gather @ groups.Z)
        #: The data's part of D; and D (U - I), an effect's ties to those eliminated after it.
        self.information = np.zeros(groups.size)
        self.ties = sparse.csr_array(left.shape)
        is_later = np.ones(groups.size, bool)
        for term in np.argsort(-np.diff(groups.starts), kind="stable"):
            is_own = groups.term == term
            self.information[is_own] = np.maximum(left.diagonal()[is_own], 0)
            is_later &= ~is_own
            if is_later.any():
                ties = _diagonal(is_own) @ left @ _diagonal(is_later)
                left = left - ties.T @ _diagonal(1 / self.pivots) @ ties
                self.ties = self.ties + ties
        #: U^-1, by a series that ends.
        self._inverse = power = _diagonal(np.ones(groups.size))
        for _ in sd[1:]:
            power = -_diagonal(1 / self.pivots) @ self.ties @ power
            self._inverse = self._inverse + power

    @property
    def pivots(self) -> Array:
        """D."""
        return self.information + self.prior

    @property
    def log_volume(self) -> float:
        """The log of the posterior's volume over the prior's."""
        return -0.5 * float(np.log(self.pivots / self.prior).sum())

    def _preconditioned(self, right: Array) -> Array:
        return self._inverse @ (self._inverse.T @ right / self.pivots[:, None])

    def solve(self, right: Array) -> Array:
        """A^-1 right, for all its columns at once."""
        found = self._preconditioned(right)
        if len(self.sd) == 1:
            return found
        size = _dots(found, right)
        left = right - self._gram @ found - self.prior[:, None] * found
        direction = self._preconditioned(left)
        error = _dots(left, direction)
        for _ in range(_MOST_STEPS):
            if (error <= _TOLERANCE**2 * size).all():
                break
            checkpoint()
            image = self._gram @ direction + self.prior[:, None] * direction
            length = error / np.maximum(_dots(direction, image), 1e-300)
            found, left = found + length * direction, left - length * image
            before, error = error, _dots(left, step := self._preconditioned(left))
            direction = step + error / np.maximum(before, 1e-300) * direction
        return found

    @cached_property
    def variance(self) -> Array:
        """The posterior variance of each effect."""
        return self._inverse.power(2) @ (1 / self.pivots)

    def row_variance(self) -> Array:
        """The posterior variance of each row of Z b."""
        Z = self.groups.Z
        parts = (Z[rows] @ self._inverse for rows in row_chunks(Z.shape[0], _ROW_ENTRIES))
        return np.concatenate([part.power(2) @ (1 / self.pivots) for part in parts])

    def deviations(self, size: int, rng: np.random.Generator) -> Array:
        """Normal draws of covariance A^-1 in opposite pairs, as (draw, effect)."""
        Z, draws = self.groups.Z, np.zeros((size, self.groups.size))
        for batch in row_chunks(half := size // 2, len(self.weight)):
            rows, effects = (
                rng.standard_normal((n, batch.stop - batch.start)) for n in Z.shape
            )
            noise = Z.T @ (np.sqrt(self.weight)[:, None] * rows)
            draws[batch] = self.solve(noise + np.sqrt(self.prior)[:, None] * effects).T
        draws[half : 2 * half] = -draws[:half]
        return draws

    def determined(self, through_weights: Array) -> Array:
        """Each effect's degrees of freedom, given the variance that it has from the weights."""
        return np.clip(1 - self.prior * (self.variance + through_weights), 0, 1)

    def next_sd(self, mean: Array, determined: Array) -> Array:
        """MacKay's step towards the mode of each log sd, which its prior keeps finite."""
        squares, dof = (np.bincount(self.groups.term, v) for v in (mean**2, determined))
        shape, rate = np.array([(sd.shape, sd.rate) for sd in self.groups.sds]).T
        ratio = (squares / self.sd**2 + shape) / (dof + rate * self.sd)
        return self.sd * np.exp(np.clip(np.log(ratio) / 2, -_LONGEST_STEP, _LONGEST_STEP))

    def log_sd_precision(self, mean: Array, determined: Array) -> Array:
        """The approximate posterior precision of each log sd.

        Fisher's information is for a normal likelihood, and overstates what classes tell. The
        sum of the groups' squared scores holds for any, but needs many groups.
        """
        term, rate = self.groups.term, np.array([sd.rate for sd in self.groups.sds])
        expected = 2 * np.bincount(term, determined**2)
        observed = np.bincount(term, (self.prior * mean**2 - determined) ** 2)
        share = expected / (expected + _MANY)
        return np.minimum(expected, share * observed + (1 - share) * expected) + np.maximum(
            rate * self.sd, 1
        )


def _diagonal(values: Array) -> sparse.csr_array:
    return sparse.diags_array(values.astype(float), format="csr")


def _dots(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->j", a, b)
