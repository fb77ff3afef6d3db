"""Some features' own columns under a wide prior, beside the basis."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._kernel.scaling import Scaling
from ..._model.rows import Inputs
from ..._onnx.basis import scaled
from ..._onnx.encoder import Encoded
from ..._onnx.graph import Tensor
from ..._support.arrays import Array
from .term import LinearTerm


@dataclass(frozen=True)
class UnpenalisedColumns(LinearTerm):
    """A predictor has these only while an effect is worked out."""

    scaling: Scaling
    #: Their positions among the scaled features, and those of them that are numbers.
    features: Array
    numbers: Array
    #: The scaled features by which each of them is also multiplied.
    partners: Array
    #: (column, draw, output).
    weights: Array

    @property
    def _pairs(self) -> tuple[Array, Array]:
        return self.features.repeat(len(self.partners)), np.tile(
            self.partners, len(self.features)
        )

    def columns(self, inputs: Inputs) -> Array:
        """Each feature itself; then for each number a step and a bump, the two smoothest ways
        in which its curve may leave a line; then any products."""
        z = self.scaling(inputs.x)
        curved = z[:, self.numbers]
        left, right = self._pairs
        bumps = np.exp(-(curved**2) / 2)
        return np.hstack(
            [z[:, self.features], np.tanh(curved), bumps, z[:, left] * z[:, right]]
        )

    def columns_in_graph(self, rows: Encoded) -> Tensor:
        z = scaled(self.scaling, rows.x)
        curved = z.take(self.numbers)
        bumps = (-0.5 * curved * curved).apply("Exp")
        left, right = map(z.take, self._pairs)
        return z.graph.joined(
            [z.take(self.features), curved.apply("Tanh"), bumps, left * right]
        )

    def on_draws(self, which: slice) -> Self:
        return replace(self, weights=self.weights[:, which])

    def at_posterior_mean(self) -> Self:
        return replace(self, weights=self.weights.mean(axis=1, keepdims=True))
