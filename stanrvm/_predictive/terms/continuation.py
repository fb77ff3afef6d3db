"""How the linear predictor goes on past the training range of a feature.

A smoothing spline is the posterior mean of an integrated Wiener process, whose variance grows
as the cube of the distance past the data, and a drifting trend has a Brownian part as well. A
finite basis has neither. These columns put them back.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._kernel.scaling import Scaling
from ..._model.rows import Inputs
from ..._onnx.basis import scaled
from ..._onnx.encoder import Encoded
from ..._onnx.graph import Tensor
from ..._support.arrays import Array
from .term import LinearTerm, centred

#: Past this many sds of a feature, which is about twice its range, no column grows faster than
#: a straight line. Through a log link, its spread would raise the mean faster than that too.
_STRAIGHT_FROM = 8.0


@dataclass(frozen=True)
class Continuation(LinearTerm, kind="continuation"):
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
    def _powers(self) -> tuple[Array, Array]:
        """Each column's power, as its part up to 1 and the rest."""
        return np.minimum(self.power, 1), np.maximum(self.power - 1, 0)

    def for_earlier_terms(self, inputs: Inputs) -> Inputs:
        if not len(self.times):
            return inputs
        x = inputs.x.copy()
        x[:, self.times] = np.clip(x[:, self.times], self.earliest, self.latest)
        return replace(inputs, x=x)

    def for_earlier_terms_in_graph(self, rows: Encoded) -> Encoded:
        if not len(self.times):
            return rows
        limits = np.outer([-np.inf, np.inf], np.ones(rows.width))
        limits[:, self.times] = self.earliest, self.latest
        return replace(rows, x=rows.x.clip(*limits))

    def columns(self, inputs: Inputs) -> Array:
        z = self.scaling(inputs.x)[:, self.source]
        distance = np.maximum(np.maximum(self.low - z, z - self.high), 0)
        rows = np.flatnonzero(distance.any(axis=1))
        beyond, (straight, curved) = distance[rows], self._powers
        powers = beyond**straight * np.minimum(beyond, _STRAIGHT_FROM) ** curved
        distance[rows] = np.where(beyond > 0, powers, 0)
        return distance

    def columns_in_graph(self, rows: Encoded) -> Tensor:
        z = scaled(self.scaling, rows.x).take(self.source)
        distance = (self.low - z).apply("Max", z - self.high).apply("Max", 0)
        near, (straight, curved) = distance.apply("Min", _STRAIGHT_FROM), self._powers
        return distance.where(distance.apply("Pow", straight) * near.apply("Pow", curved), 0)

    def on_draws(self, which: slice) -> Self:
        """Some of the draws, moved so that the forecast's mean stays as it was."""
        mean = self.weights.mean(axis=1, keepdims=True)
        return replace(self, weights=centred(self.weights[:, which]) + mean)

    def at_posterior_mean(self) -> Self:
        return self.on_draws(slice(1))
