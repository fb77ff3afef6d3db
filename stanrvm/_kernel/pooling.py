"""Categories with too many levels for a column each: a level's code becomes its effect."""

from dataclasses import dataclass

import numpy as np

from .._support.arrays import Array


@dataclass(frozen=True)
class Pooling:
    """For each of some feature columns, the effects of its codes. The last is for no level."""

    columns: Array
    effects: tuple[Array, ...]

    def __call__(self, x: Array) -> Array:
        x = x.copy()
        for column, effects in zip(self.columns, self.effects, strict=True):
            x[:, column] = effects[np.minimum(x[:, column], len(effects) - 1).astype(np.intp)]
        return x
