"""Putting features on one scale, whatever their units."""

from dataclasses import dataclass

import numpy as np

from .._model.layout import Layout
from .._model.rows import Rows
from .._support.arrays import Array, weighted_quantiles

#: Spread below this share of a column's size is rounding error, not variation.
_ROUNDING = 4 * np.finfo(float).eps


def varies(x: Array) -> Array:
    """Which columns take more than one value."""
    return np.ptp(x, axis=0) > _ROUNDING * np.abs(x).max(axis=0)


@dataclass(frozen=True)
class Scaling:
    """z = (bend((x - origin) / unit) - mean) / sd, on the columns that vary.

    Numbers get mean 0 and sd 1. Indicators are only centred, so any two levels are
    sqrt(2) apart, the typical distance between two values of a number. `bend` is
    asinh on the `bent` columns: straight in the middle, logarithmic in the tails.
    """

    columns: Array
    origin: Array
    unit: Array
    bent: Array
    mean: Array
    sd: Array

    @classmethod
    def none(cls, width: int) -> "Scaling":
        zeros, ones = np.zeros(width), np.ones(width)
        return cls(np.arange(width), zeros, ones, zeros.astype(bool), zeros, ones)

    @classmethod
    def learn(cls, rows: Rows, layout: Layout, *, bend_past: float) -> "Scaling":
        """A number is bent if it strays `bend_past` mean deviations from its median."""
        columns = np.flatnonzero(varies(rows.x))
        numeric = ~layout.indicator[columns]
        origin, unit, mean, sd = (np.zeros(len(columns)) for _ in range(4))
        share, bent = rows.weight / rows.weight.sum(), np.zeros(len(columns), bool)
        for j, column in enumerate(columns):
            values = rows.x[:, column]
            origin[j] = weighted_quantiles(values, share, 0.5)
            unit[j] = share @ np.abs(values - origin[j]) if numeric[j] else 1
            values = (values - origin[j]) / unit[j]
            bent[j] = numeric[j] and np.abs(values).max() > bend_past
            values = np.arcsinh(values) if bent[j] else values
            mean[j] = share @ values
            sd[j] = np.sqrt(share @ (values - mean[j]) ** 2) if numeric[j] else 1
        return cls(columns, origin, unit, bent, mean, sd)

    def __call__(self, x: Array) -> Array:
        z = (x[:, self.columns] - self.origin) / self.unit
        z[:, self.bent] = np.arcsinh(z[:, self.bent])
        return (z - self.mean) / self.sd
