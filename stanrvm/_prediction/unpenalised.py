"""Some features' own columns under a wide prior, beside the basis."""

from dataclasses import dataclass

import numpy as np

from .._kernel.scaling import Scaling
from .._model.rows import Inputs
from .._support.arrays import Array


@dataclass(frozen=True)
class UnpenalisedColumns:
    scaling: Scaling
    #: Their positions among the scaled features, and those of them that are numbers.
    own: Array
    numbers: Array
    #: (column, draw, output).
    weights: Array

    def columns(self, inputs: Inputs) -> Array:
        """Each feature itself; then for each number a step and a bump, the two smoothest ways
        in which its curve may leave a line."""
        z = self.scaling(inputs.x)
        curved = z[:, self.numbers]
        return np.hstack([z[:, self.own], np.tanh(curved), np.exp(-(curved**2) / 2)])
