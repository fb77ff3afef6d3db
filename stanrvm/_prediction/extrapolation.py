"""Which rows lie far from the training data, where a prediction is a guess."""

from dataclasses import dataclass

import numpy as np

from .._design.columns import Table
from .._kernel.scaling import Scaling
from .._model.layout import FeatureLayout
from .._model.rows import Inputs, Rows
from .._support.arrays import Array, row_chunks, squared_distances
from .._support.errors import warn
from .._support.wording import listed, located
from .predictor import Predictor, Reducer

#: The training rows that a new one is compared with, which bounds the time of a prediction.
_LANDMARKS = 500
#: In sds of the features: how far past a feature's range, and the least distance that counts.
_MARGIN = 0.75
#: For classes: how far past a feature's range, as a multiple of that range.
_RANGES = 2.0


@dataclass(frozen=True)
class ExtrapolationCheck:
    """A row is far if a feature is well outside its range, or no landmark is near it.

    Near is twice the distance that 99% of training rows have to a landmark. A probability
    cannot run away as a number can, so for classes only a feature far outside its range counts.
    """

    scaling: Scaling
    low: Array
    high: Array
    landmarks: Array
    radius: float
    #: Of the bar that a long prediction shows, if any.
    title: str = ""

    @classmethod
    def of(
        cls, rows: Rows, layout: FeatureLayout, *, for_classes: bool
    ) -> "ExtrapolationCheck":
        scaling = Scaling.learn(rows, layout, robust=False)
        z, is_level = _scaled(scaling, rows.x, layout), layout.indicator[scaling.columns]
        if for_classes or not z.size:
            margin = np.where(is_level, np.inf, _RANGES * np.ptp(z, axis=0))
            return cls(scaling, z.min(axis=0) - margin, z.max(axis=0) + margin, z[:1], np.inf)
        z = np.unique(z, axis=0)
        landmarks = z[:: 1 + len(z) // _LANDMARKS]
        distances = _nearest_distances(z, landmarks, skip_own=True)
        radius = max(2 * float(np.quantile(distances, 0.99)), _MARGIN)
        # No training row is far.
        landmarks = np.vstack([landmarks, z[distances > radius]])
        margin = np.where(is_level, np.inf, _MARGIN)
        return cls(scaling, z.min(axis=0) - margin, z.max(axis=0) + margin, landmarks, radius)

    def by_range_alone(self) -> "ExtrapolationCheck":
        """With no landmarks, and limits rounded outwards: it tells nothing of any one row."""
        low, high = np.floor(4 * self.low) / 4, np.ceil(4 * self.high) / 4
        return ExtrapolationCheck(self.scaling, low, high, self.landmarks[:0], np.inf)

    def by_row(
        self,
        predictor: Predictor,
        table: Table,
        reduce: Reducer,
        *shape: int,
        in_order: bool = False,
    ) -> Array:
        """As the predictor's own, with one warning if any row is far."""
        layout, index = predictor.encoder.layout, table.frame.index
        far, outside = np.zeros(len(index), bool), np.zeros(len(self.low), bool)

        def watch(positions: Array, inputs: Inputs) -> None:
            z = _scaled(self.scaling, inputs.x, layout)
            beyond = (z < self.low) | (z > self.high)
            outside[beyond.any(axis=0)] = True
            is_far = beyond.any(axis=1)
            if self.radius < np.inf:
                is_alone = (
                    _nearest_distances(np.clip(z, -1e6, 1e6), self.landmarks) > self.radius
                )
                is_far |= is_alone & ~inputs.unknown.any(axis=1)
            far[positions] = is_far

        result = predictor.by_row(
            table, reduce, *shape, watch=watch, in_order=in_order, title=self.title
        )
        if far.any():
            names = dict.fromkeys(layout.names[j] for j in self.scaling.columns[outside])
            where = f", outside its range of {listed(names)}" if names else ""
            warn(
                f"Predicting far from the training data ({located(index, far)})"
                f"{where}. A relevance vector machine's error bars may be too narrow there, "
                "and its prediction is a guess."
            )
        return result


def _scaled(scaling: Scaling, x: Array, layout: FeatureLayout) -> Array:
    """The codes of pooled levels are no distance apart."""
    z = scaling(x)
    z[:, layout.pooled[scaling.columns]] = 0
    return z


def _nearest_distances(z: Array, landmarks: Array, skip_own: bool = False) -> Array:
    distances = np.empty(len(z))
    for rows in row_chunks(len(z), len(landmarks)):
        squares = squared_distances(z[rows], landmarks)
        if skip_own:
            squares[squares < 1e-12] = 1e12
        distances[rows] = np.sqrt(squares.min(axis=1))
    return distances
