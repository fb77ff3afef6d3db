"""A normal distribution with a few factors, learnt from and conditioned on incomplete rows."""

from dataclasses import dataclass

import numpy as np

from .._support.arrays import Array, row_chunks

#: With no more columns than this the correlations are free. A row's cost grows as its cube.
MOST_FACTORS = 32
#: Rows for each factor, so that a few rows are not learnt by heart.
_ROWS_A_FACTOR = 4
#: The correlations are shrunk at least this much, since a category's columns add up to 1.
_LEAST_SHRINKAGE = 0.005
#: Steps of expectation-maximisation. Each leaves as much of the error as the share missing.
_STEPS = 8


@dataclass(frozen=True)
class Factors:
    """Standardised scores with the covariance loadings loadings' + diag(unique)."""

    #: (column, factor), and for each column the variance that it shares with no other.
    loadings: Array
    unique: Array
    #: Their means, which are not 0 where the values that are missing differ from the rest.
    mean: Array

    def given(self, scores: Array, is_seen: Array) -> tuple[Array, Array]:
        """The mean and the variance of each score that is not seen, given those that are."""
        loadings, (mean, variance) = self.loadings, np.empty((2, *scores.shape))
        for rows in row_chunks(len(scores), loadings.size):
            packed = np.ascontiguousarray(np.packbits(is_seen[rows], axis=1))
            keys = packed.view(f"V{packed.shape[1]}").ravel()
            _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
            weight = is_seen[rows] / self.unique
            precision = (loadings.T * weight[first, None]) @ loadings + np.eye(len(loadings.T))
            gains = np.linalg.inv(precision) @ loadings.T
            pulls = (weight * (scores[rows] - self.mean)) @ loadings
            mean[rows] = self.mean + np.einsum("rk,rkj->rj", pulls, gains[pattern])
            variance[rows] = (self.unique + (gains * loadings.T).sum(axis=1))[pattern]
        return mean, variance

    def drawn(self, size: int) -> Array:
        """Some rows of scores, which are the same every time."""
        rng, (columns, factors) = np.random.default_rng(0), self.loadings.shape
        shared = rng.normal(size=(size, factors)) @ self.loadings.T
        return self.mean + shared + rng.normal(size=(size, columns)) * np.sqrt(self.unique)

    @classmethod
    def learn(cls, scores: Array, is_seen: Array, share: Array, rows: float) -> "Factors":
        """Fit by expectation-maximisation, with one step of principal-axis factoring in each.

        The correlations are shrunk as if by one uncorrelated row for each column.
        """
        columns, at = scores.shape[1], np.flatnonzero(~is_seen.all(axis=1))
        size = int(max(min(columns, MOST_FACTORS, rows // _ROWS_A_FACTOR), 1))
        shrinkage = max(columns / (rows + columns), _LEAST_SHRINKAGE)
        axes = np.linalg.qr(np.random.default_rng(0).normal(size=(columns, size)))[0]
        model = cls(0 * axes, np.full(columns, shrinkage), np.zeros(columns))
        filled, errors = scores * is_seen, np.zeros((len(at), columns))
        root = np.sqrt((1 - shrinkage) * np.r_[share, share[at]])[:, None]
        for step in range(_STEPS if len(at) or size < columns else 1):
            if step:
                # A drawn row with the same gaps shows how far off the fills are.
                pairs = np.stack([scores[at], model.drawn(len(at))], axis=1)
                means = model.given(pairs.reshape(-1, columns), is_seen[at].repeat(2, axis=0))[
                    0
                ]
                filled[at] = np.where(is_seen[at], scores[at], means[::2])
                errors = ~is_seen[at] * (pairs[:, 1] - means[1::2])
            mean = share @ filled
            table, spare = root * np.vstack([filled - mean, errors]), shrinkage - model.unique
            axes = np.linalg.qr(table.T @ (table @ axes) + (1 + spare)[:, None] * axes)[0]
            values, turn = np.linalg.eigh(
                (along := table @ axes).T @ along + axes.T * spare @ axes
            )
            loadings = axes @ turn * np.sqrt(np.maximum(values, 0))
            left = (table**2).sum(axis=0) - (loadings**2).sum(axis=1)
            model = cls(loadings, shrinkage + np.maximum(left, 0), mean)
        return model
