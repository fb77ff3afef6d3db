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
            columns = np.where(distance[rows] > 0, distance[rows] ** self.power, 0)
            eta[rows] += np.tensordot(columns, self.weights, 1).reshape(eta[rows].shape)

    def on_draws(self, draws: slice) -> "Continuation":
        """With the same mean."""
        some = self.weights[:, draws]
        shift = self.weights.mean(axis=1, keepdims=True) - some.mean(axis=1, keepdims=True)
        return replace(self, weights=some + shift)
