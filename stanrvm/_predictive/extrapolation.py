"""Which rows have a feature so far outside its training range that it is likely a slip."""

from dataclasses import dataclass

import numpy as np

from .._design.columns import Table
from .._kernel.scaling import Scaling
from .._model.layout import FeatureLayout
from .._model.rows import Inputs, Rows
from .._support.arrays import Array
from .._support.errors import warn
from .._support.wording import listed, located
from .predictor import Predictor, Reducer

#: How far past a feature's range, as a multiple of that range. Nearer than this a row is an
#: ordinary forecast, whose interval says how little is known.
_RANGES = 2.0


@dataclass(frozen=True)
class ExtrapolationCheck:
    """The limits are for the scaled features, and are rounded so that they tell of no one
    row."""

    scaling: Scaling
    low: Array
    high: Array
    #: Of the bar that a long prediction shows, if any.
    title: str = ""

    @classmethod
    def of(cls, rows: Rows, layout: FeatureLayout) -> "ExtrapolationCheck":
        scaling = Scaling.learn(rows, layout, robust=False)
        z, is_level = scaling(rows.x), (layout.indicator | layout.pooled)[scaling.columns]
        margin = np.where(is_level, np.inf, _RANGES * np.ptp(z, axis=0))
        return cls(scaling, np.floor(z.min(axis=0) - margin), np.ceil(z.max(axis=0) + margin))

    def by_row(
        self,
        predictor: Predictor,
        table: Table,
        reduce: Reducer,
        *shape: int,
        in_order: bool = False,
    ) -> Array:
        """Run the predictor's `by_row`, with one warning if any row is far from the data."""
        layout, index = predictor.encoder.layout, table.frame.index
        far, outside = np.zeros(len(index), bool), np.zeros(len(self.low), bool)
        is_number = ~layout.pooled[self.scaling.columns]

        def watch(positions: Array, inputs: Inputs) -> None:
            z = self.scaling(inputs.x)
            beyond = ((z < self.low) | (z > self.high)) & is_number
            outside[beyond.any(axis=0)] = True
            far[positions] = beyond.any(axis=1)

        result = predictor.by_row(
            table, reduce, *shape, watch=watch, in_order=in_order, title=self.title
        )
        if far.any():
            names = dict.fromkeys(layout.names[j] for j in self.scaling.columns[outside])
            warn(
                f"Predicting far from the training data ({located(index, far)}), outside its "
                f"range of {listed(names)}. Check for other units, or a code for a missing "
                "value."
            )
        return result
