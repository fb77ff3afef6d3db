"""The group terms' part of the linear predictor. A new group's effect comes from its prior."""

import numpy as np
from scipy import special

from .._families.auxiliary import Aux
from .._model.group_block import GroupBlock
from .._model.rows import Inputs
from .._support.arrays import Array


class GroupDraws:
    """`b` is (draw, effect), and `aux` has the draws of each term's sd."""

    def __init__(self, block: GroupBlock, b: Array, aux: Aux) -> None:
        self.block, self.known = block, b.T
        self.sd = np.array([aux[term.sd_name] for term in block.terms])
        rng = np.random.default_rng(2)
        quantiles = special.ndtri((np.arange(len(b)) + 0.5) / len(b))
        self.normal = np.array([rng.permutation(quantiles) for _ in block.terms])

    def __call__(self, inputs: Inputs, *, apart: bool) -> Array:
        """(row, draw). To keep new groups `apart`, each starts elsewhere in the draws."""
        effects, values = self.block.effects(inputs), self.block.values(inputs)
        total, draws = np.zeros((len(inputs), self.sd.shape[1])), np.arange(self.sd.shape[1])
        for k, term in enumerate(self.block.terms):
            own, is_new = self.known[effects[:, k]], effects[:, k] < 0
            starts = (
                inputs.groups[is_new, term.factor, None] if apart else np.zeros((1, 1), int)
            )
            new = self.sd[k] * self.normal[k, (draws + starts) % len(draws)]
            own[is_new] = new - new.mean(axis=1, keepdims=True)
            total += values[:, k, None] * own
        return total
