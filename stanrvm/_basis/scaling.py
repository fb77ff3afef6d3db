"""Putting features on one scale, whatever their units."""

from dataclasses import dataclass

import numpy as np

from .._model.layout import Layout
from .._model.rows import Rows
from .._support.arrays import Array, weighted_quantiles
from .._support.blurring import blurred
from .pooling import Pooling
from .wild_values import are_wild

#: Spread below this share of a column's size is rounding error, not variation.
_ROUNDING = 4 * np.finfo(float).eps
#: How far beyond the other values wild ones are put, as a share of the others' range.
_BEYOND = 0.5


def varies(x: Array) -> Array:
    """Which columns take more than one value."""
    return np.ptp(x, axis=0) > _ROUNDING * np.abs(x).max(axis=0)


@dataclass(frozen=True)
class Scaling:
    """z = (bend((x - origin) / unit) - mean) / sd, on the columns that vary.

    Numbers get mean 0 and sd 1. Indicators are only centred, so any two levels are
    sqrt(2) apart, the typical distance between two values of a number. `bend` is
    asinh on the `bent` columns: straight in the middle, logarithmic in the tails. Wild values
    have no say in any of that. x is first held between `low` and `high`.
    """

    columns: Array
    origin: Array
    unit: Array
    bent: Array
    mean: Array
    sd: Array
    low: Array
    high: Array
    #: What first turns any codes of levels into numbers.
    pooling: Pooling | None = None

    @classmethod
    def none(cls, width: int) -> "Scaling":
        zeros, ones = np.zeros(width), np.ones(width)
        return cls(
            np.arange(width),
            zeros,
            ones,
            zeros.astype(bool),
            zeros,
            ones,
            -np.inf * ones,
            np.inf * ones,
        )

    @classmethod
    def learn(cls, rows: Rows, layout: Layout, *, bend_past: float) -> "Scaling":
        """A number is bent if it strays `bend_past` mean deviations from its median.

        Unless that is never, a column's wild values are also drawn in to just beyond the rest.
        `layout` may be that of the leading columns alone.
        """
        columns = np.flatnonzero(varies(rows.x[:, : len(layout.names)]))
        numeric = ~layout.indicator[columns]
        origin, unit, mean, sd = (np.zeros(len(columns)) for _ in range(4))
        low, high = np.full((2, len(columns)), [[-np.inf], [np.inf]])
        bent = np.zeros(len(columns), bool)
        for j, column in enumerate(columns):
            values, weight = rows.x[:, column], rows.weight
            if (
                numeric[j]
                and not layout.pooled[column]
                and (wild := are_wild(values, weight)).any()
            ):
                tame, weight = values[~wild], weight[~wild]
                margin = _BEYOND * np.ptp(tame) if bend_past < np.inf else np.inf
                low[j] = tame.min() - margin if values.min() < tame.min() else -np.inf
                high[j] = tame.max() + margin if values.max() > tame.max() else np.inf
                values = tame
            share = weight / weight.sum()
            origin[j] = weighted_quantiles(values, share, 0.5)
            origin[j] = blurred(origin[j], values) if numeric[j] else origin[j]
            unit[j] = share @ np.abs(values - origin[j]) if numeric[j] else 1
            values = (values - origin[j]) / unit[j]
            bent[j] = (
                numeric[j] and not layout.pooled[column] and np.abs(values).max() > bend_past
            )
            values = np.arcsinh(values) if bent[j] else values
            mean[j] = share @ values
            sd[j] = np.sqrt(share @ (values - mean[j]) ** 2) if numeric[j] else 1
        return cls(columns, origin, unit, bent, mean, sd, low, high)

    def __call__(self, x: Array) -> Array:
        x = self.pooling(x) if self.pooling else x
        z = (np.clip(x[:, self.columns], self.low, self.high) - self.origin) / self.unit
        z[:, self.bent] = np.arcsinh(z[:, self.bent])
        return (z - self.mean) / self.sd
