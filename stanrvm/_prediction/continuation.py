"""How the linear predictor goes on past the training range of a feature.

A smoothing spline is the posterior mean of an integrated Wiener process, whose variance grows
as the cube of the distance past the data, and a drifting trend has a Brownian part as well. A
finite basis has neither. These columns put them back.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._kernel.scaling import Scaling
from .._model.rows import Inputs
from .._support.arrays import Array

#: Past this many sds of a feature, which is about twice its range, no column grows faster than
#: a straight line. Through a log link, its spread would raise the mean faster than that too.
STRAIGHT_FROM = 8.0


@dataclass(frozen=True)
class Continuation:
    """Each column is a power of how far a scaled feature lies below `low` or above `high`."""

    scaling: Scaling
    source: Array
    low: Array
    high: Array
    power: Array
    #: (column, draw, output). Their mean is 0, except those of a time.
    weights: Array
    #: The feature columns that are times. The basis sees them held within these limits, and the
    #: columns above forecast the rest.
    times: Array
    earliest: Array
    latest: Array

    @property
    def powers(self) -> tuple[Array, Array]:
        """Each column's power, as its part up to 1 and the rest."""
        return np.minimum(self.power, 1), np.maximum(self.power - 1, 0)

    def held(self, inputs: Inputs) -> Inputs:
        if not len(self.times):
            return inputs
        x = inputs.x.copy()
        x[:, self.times] = np.clip(x[:, self.times], self.earliest, self.latest)
        return replace(inputs, x=x)

    def add_to(self, eta: Array, inputs: Inputs) -> None:
        """In place. `eta` is (row, draw), and then any outputs."""
        z = self.scaling(inputs.x)[:, self.source]
        distance = np.maximum(np.maximum(self.low - z, z - self.high), 0)
        if len(rows := np.flatnonzero(distance.any(axis=1))):
            distance, (straight, curved) = distance[rows], self.powers
            columns = distance**straight * np.minimum(distance, STRAIGHT_FROM) ** curved
            columns[distance == 0] = 0
            eta[rows] += np.tensordot(columns, self.weights, 1).reshape(eta[rows].shape)

    def on_draws(self, draws: slice) -> "Continuation":
        """With the same mean."""
        some = self.weights[:, draws]
        shift = self.weights.mean(axis=1, keepdims=True) - some.mean(axis=1, keepdims=True)
        return replace(self, weights=some + shift)
