"""Some features' own columns under a wide prior, beside the basis."""

from dataclasses import dataclass

from .._kernel.scaling import Scaling
from .._model.rows import Inputs
from .._support.arrays import Array


@dataclass(frozen=True)
class UnpenalisedColumns:
    scaling: Scaling
    #: Their positions among the scaled features.
    own: Array
    #: (column, draw, output).
    weights: Array

    def columns(self, inputs: Inputs) -> Array:
        return self.scaling(inputs.x)[:, self.own]
