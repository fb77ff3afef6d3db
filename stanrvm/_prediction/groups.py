"""The group terms' part of the linear predictor. A new group's effect comes from its prior."""

import numpy as np
from scipy import special

from .._families.auxiliary import Aux
from .._model.group_block import GroupBlock
from .._model.rows import Inputs
from .._support.arrays import Array

#: A correlation may have been rounded to 1.
_JITTER = 1e-9


class GroupDraws:
    """`b` is (draw, effect), and `aux` has the draws of the terms' sds and correlations."""

    def __init__(self, block: GroupBlock, b: Array, aux: Aux) -> None:
        self.block, self.known = block, b.T
        #: (term, term, draw): a root of the covariance of a group's effects.
        sds = np.array([aux[term.sd_name] for term in block.terms])
        self.root = np.eye(len(sds))[..., None] * sds
        for own in block.correlated:
            root = np.linalg.cholesky(own.covariance(aux) * (1 + _JITTER * np.eye(own.size)))
            self.root[own.terms, own.terms] = np.moveaxis(root, 0, 2)
        rng = np.random.default_rng(2)
        quantiles = special.ndtri((np.arange(len(b)) + 0.5) / len(b))
        self.normal = np.array([rng.permutation(quantiles) for _ in block.terms])

    def of_new_groups(self, term: int, starts: Array) -> Array:
        """(group, draw): one term's effects, for groups that start so far along the draws."""
        at = (np.arange(size := self.normal.shape[1]) + starts[:, None]) % size
        own = np.flatnonzero(self.root[term].any(axis=1))
        new = np.sum([self.root[term, k] * self.normal[k, at] for k in own], axis=0)
        return new - new.mean(axis=1, keepdims=True)

    def __call__(self, inputs: Inputs, *, apart: bool) -> Array:
        """(row, draw). To keep new groups `apart`, each starts elsewhere in the draws."""
        effects, values = self.block.effects(inputs), self.block.values(inputs)
        total = np.zeros((len(inputs), self.normal.shape[1]))
        for k, term in enumerate(self.block.terms):
            own, is_new = self.known[effects[:, k]], effects[:, k] < 0
            starts = inputs.groups[is_new, term.factor] if apart else np.zeros(1, int)
            own[is_new] = self.of_new_groups(k, starts)
            total += values[:, k, None] * own
        return total
