"""Which rows lie far from the training data, where a prediction is a guess."""

from dataclasses import dataclass

import numpy as np

from .._basis.scaling import Scaling
from .._design.columns import Table
from .._design.encoder import Encoder
from .._model.layout import Layout
from .._model.rows import Rows
from .._support.arrays import Array, row_chunks, squared_distances
from .._support.errors import warn
from .._support.wording import listed, located

_LANDMARKS = 500
#: In sds of the features: how far past a feature's range, and the least gap that counts.
_MARGIN = 0.75
#: For classes: how far past a feature's range, as a multiple of that range.
_RANGES = 2.0


@dataclass(frozen=True)
class ExtrapolationCheck:
    """A row is far if a feature is well outside its range, or no landmark is near it.

    Near is twice the gap that 99% of training rows have to a landmark. A probability cannot
    run away as a number can, so for classes only a feature far outside its range counts.
    """

    scaling: Scaling
    low: Array
    high: Array
    landmarks: Array
    radius: float

    @classmethod
    def of(cls, rows: Rows, layout: Layout, *, for_classes: bool) -> "ExtrapolationCheck":
        scaling = Scaling.learn(rows, layout, bend_past=np.inf)
        z, is_level = scaling(rows.x), layout.indicator[scaling.columns]
        if for_classes:
            margin = np.where(is_level, np.inf, _RANGES * np.ptp(z, axis=0))
            return cls(scaling, z.min(axis=0) - margin, z.max(axis=0) + margin, z[:1], np.inf)
        z = np.unique(z, axis=0)
        landmarks = z[:: 1 + len(z) // _LANDMARKS]
        gaps = _gaps(z, landmarks, skip_own=True)
        radius = max(2 * float(np.quantile(gaps, 0.99)), _MARGIN)
        # No training row is far.
        landmarks = np.vstack([landmarks, z[gaps > radius]])
        margin = np.where(is_level, np.inf, _MARGIN)
        return cls(scaling, z.min(axis=0) - margin, z.max(axis=0) + margin, landmarks, radius)

    def outside(self, x: Array) -> Array:
        """For each row and varying column, whether the value is well outside its range."""
        z = self.scaling(x)
        return (z < self.low) | (z > self.high)

    def is_far(self, x: Array) -> Array:
        z = np.clip(self.scaling(x), -1e6, 1e6)
        return self.outside(x).any(axis=1) | (_gaps(z, self.landmarks) > self.radius)

    def warn(self, encoder: Encoder, table: Table) -> None:
        """Give one warning if any of the table's rows is far."""
        far, outside = np.zeros(len(table.frame), bool), np.zeros(len(self.low), bool)
        for positions, inputs in encoder.batches(table):
            far[positions] = self.is_far(inputs.x)
            outside |= self.outside(inputs.x).any(axis=0)
        if far.any():
            names = [encoder.layout.names[j] for j in self.scaling.columns[outside]]
            where = f", outside its range of {listed(names)}" if names else ""
            warn(
                f"Predicting far from the training data ({located(table.frame.index, far)})"
                f"{where}. A relevance vector machine's error bars may be too narrow there, "
                "and its prediction is a guess."
            )


def _gaps(z: Array, landmarks: Array, skip_own: bool = False) -> Array:
    gaps = np.empty(len(z))
    for rows in row_chunks(len(z), len(landmarks)):
        squares = squared_distances(z[rows], landmarks)
        if skip_own:
            squares[squares < 1e-12] = 1e12
        gaps[rows] = np.sqrt(squares.min(axis=1))
    return gaps
