"""Putting features on one scale, whatever their units."""

from dataclasses import dataclass

import numpy as np

from .._model.layout import FeatureLayout
from .._model.rows import Rows
from .._support.arrays import Array, weighted_quantiles
from .._support.disclosure import off_single_rows
from .._support.outliers import are_outliers
from .pooling import Pooling

#: Spread below this share of a column's size is rounding error, not variation.
_ROUNDING = 4 * np.finfo(float).eps
#: Outliers are winsorised at this share of the other values' range beyond that range, so that
#: they stay distinct from every other value.
_OUTLIER_MARGIN = 0.5
#: A column has a long tail if a value lies this many mean absolute deviations from its median,
#: which is 5.6 sds of a normal. Other columns are not transformed: asinh would bend a linear
#: effect.
_LONG_TAIL = 7.0


def varies(x: Array) -> Array:
    """Which columns take more than one value."""
    return np.ptp(x, axis=0) > _ROUNDING * np.abs(x).max(axis=0)


@dataclass(frozen=True)
class Scaling:
    """z = (g((x - origin) / unit) - mean) / sd, on the columns that vary.

    Numbers get mean 0 and sd 1, outliers apart. Indicators are only centred, so any two levels
    are sqrt(2) apart, the typical distance between two values of a number. g is asinh where
    `is_asinh`, and otherwise does nothing. x is first clipped to `low` and `high`.
    """

    columns: Array
    origin: Array
    unit: Array
    is_asinh: Array
    mean: Array
    sd: Array
    low: Array
    high: Array
    #: What first turns any codes of levels into numbers.
    pooling: Pooling | None = None

    @classmethod
    def none(cls, width: int) -> "Scaling":
        zeros, ones, inf = np.zeros(width), np.ones(width), np.full(width, np.inf)
        return cls(np.arange(width), zeros, ones, np.zeros(width, bool), zeros, ones, -inf, inf)

    @classmethod
    def learn(cls, rows: Rows, layout: FeatureLayout, *, robust: bool) -> "Scaling":
        """Learn each feature's scaling.

        If `robust`, outliers are winsorised and long tails are asinh-transformed.

        `layout` may be that of the leading columns alone.
        """
        columns = np.flatnonzero(varies(rows.x[:, : len(layout.names)]))
        origin, mean = np.zeros((2, len(columns)))
        unit, sd = np.ones((2, len(columns)))
        low, high = np.full(len(columns), -np.inf), np.full(len(columns), np.inf)
        is_asinh = np.zeros(len(columns), bool)
        for j, column in enumerate(columns):
            values, weight = rows.x[:, column], rows.weight
            if layout.indicator[column]:
                mean[j] = np.average(values, weights=weight)
                continue
            if is_measured := not layout.pooled[column]:
                values, weight = rows.known(column, layout)
            if is_measured and (outlying := are_outliers(values, weight)).any():
                if robust:
                    low[j], high[j] = _winsorising_limits(values[~outlying], values[outlying])
                values, weight = values[~outlying], weight[~outlying]
            share = weight / weight.sum()
            origin[j] = off_single_rows(weighted_quantiles(values, share, 0.5), values)
            unit[j] = share @ np.abs(values - origin[j])
            deviations = (values - origin[j]) / unit[j]
            is_asinh[j] = robust and is_measured and np.abs(deviations).max() > _LONG_TAIL
            transformed = np.arcsinh(deviations) if is_asinh[j] else deviations
            mean[j] = share @ transformed
            sd[j] = np.sqrt(share @ (transformed - mean[j]) ** 2)
        return cls(columns, origin, unit, is_asinh, mean, sd, low, high)

    def __call__(self, x: Array) -> Array:
        x = self.pooling(x) if self.pooling else x
        z = (np.clip(x[:, self.columns], self.low, self.high) - self.origin) / self.unit
        z[:, self.is_asinh] = np.arcsinh(z[:, self.is_asinh])
        return (z - self.mean) / self.sd


def _winsorising_limits(usual: Array, outliers: Array) -> tuple[float, float]:
    """A side with no outlier has no limit."""
    margin = _OUTLIER_MARGIN * np.ptp(usual)
    low = usual.min() - margin if outliers.min() < usual.min() else -np.inf
    high = usual.max() + margin if outliers.max() > usual.max() else np.inf
    return low, high
