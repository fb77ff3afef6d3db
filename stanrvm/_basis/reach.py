"""Which rows lie far from the training data, where a regression's error bars mislead."""

from dataclasses import dataclass

import numpy as np

from .._arrays import Array, row_chunks, squared_distances
from .._features import Layout, Rows
from .scaling import Scaling

_LANDMARKS = 500
#: In sds of the features: how far past a feature's range, and the least gap that counts.
_MARGIN = 0.75


@dataclass(frozen=True)
class Reach:
    """A row is far if a feature is well outside its range, or no landmark is near it.

    Near is twice the gap that 99% of training rows have to a landmark.
    """

    scaling: Scaling
    low: Array
    high: Array
    landmarks: Array
    radius: float

    @classmethod
    def of(cls, rows: Rows, layout: Layout) -> "Reach":
        scaling = Scaling.learn(rows, layout, bend_past=np.inf)
        z = np.unique(scaling(rows.x), axis=0)
        landmarks = z[:: 1 + len(z) // _LANDMARKS]
        gaps = _gaps(z, landmarks, skip_own=True)
        radius = max(2 * float(np.quantile(gaps, 0.99)), _MARGIN)
        # No training row is far.
        landmarks = np.vstack([landmarks, z[gaps > radius]])
        margin = np.where(layout.indicator[scaling.columns], np.inf, _MARGIN)
        return cls(scaling, z.min(axis=0) - margin, z.max(axis=0) + margin, landmarks, radius)

    def outside(self, x: Array) -> Array:
        """For each row and varying column, whether the value is well outside its range."""
        z = self.scaling(x)
        return (z < self.low) | (z > self.high)

    def is_far(self, x: Array) -> Array:
        z = np.clip(self.scaling(x), -1e6, 1e6)
        return self.outside(x).any(axis=1) | (_gaps(z, self.landmarks) > self.radius)


def _gaps(z: Array, landmarks: Array, skip_own: bool = False) -> Array:
    gaps = np.empty(len(z))
    for rows in row_chunks(len(z), len(landmarks)):
        squares = squared_distances(z[rows], landmarks)
        if skip_own:
            squares[squares < 1e-12] = 1e12
        gaps[rows] = np.sqrt(squares.min(axis=1))
    return gaps
