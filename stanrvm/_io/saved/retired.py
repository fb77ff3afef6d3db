"""Parts of a model that no new fit has, and that older saved fits need in order to predict."""

from dataclasses import dataclass

import numpy as np

from ..._onnx.graph import Tensor
from ..._support.arrays import Array


@dataclass(frozen=True)
class Bumps:
    """RBF bumps along one column, centred and mixed. Format 1 had these for splines."""

    column: int
    knots: Array
    mean: Array
    mixing: Array

    @property
    def size(self) -> int:
        return len(self.knots)

    def __call__(self, b: Array) -> Array:
        bumps = np.exp(-0.5 * (b[:, [self.column]] - self.knots) ** 2)
        return (bumps - self.mean) @ self.mixing

    def in_graph(self, column: Tensor) -> Tensor:
        bumps = (-0.5 * (column - self.knots).apply("Pow", 2)).apply("Exp")
        return (bumps - self.mean) @ self.mixing
