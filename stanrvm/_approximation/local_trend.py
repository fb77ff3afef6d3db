"""Harvey's local linear trend, with its variances averaged over their posterior on a grid.

The level has a Brownian part, and its slope is Brownian too, which makes the level an
integrated Wiener process. A Kalman filter gives each point of the grid its likelihood and its
last state.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import special

from .._support.arrays import Array

#: The variance that each part adds over the whole range, as a multiple of the series' own: from
#: none, through too little to see, to more than any series could show.
_LEVEL_GRID = np.r_[0, np.geomspace(1e-3, 100, 11)]
_SLOPE_GRID = np.r_[0, np.geomspace(1e-2, 1e4, 10)]
#: The prior probability that a part is absent.
_ABSENT = 0.5
#: The stated noise may be out by these factors, since the fit may have smoothed too much or
#: little.
_NOISE_GRID = np.array([0.3, 1.0, 3.0])
#: The prior variance of the first level and of the first slope, in the same units. Both are
#: vague.
_FIRST_VARIANCE = 100.0


@dataclass(frozen=True)
class LocalTrend:
    """The trend's posterior: each grid point's probability, and its state at the last place."""

    probability: Array
    #: The variance that the level and the slope gain in a unit of distance.
    level_rate: Array
    slope_rate: Array
    #: (2, point) and (2, 2, point), for the level and the slope.
    mean: Array
    covariance: Array

    @classmethod
    def of(cls, places: Array, values: Array, precisions: Array) -> "LocalTrend":
        """Fit the trend from noisy `values` at rising `places`."""
        span, centre = np.ptp(places), np.average(values, weights=precisions)
        size = np.average((values - centre) ** 2, weights=precisions) + 1 / precisions.sum()
        # The filter squares variances, which in the values' own units may overflow.
        unit = float(np.sqrt(size))
        values, precisions = (values - centre) / unit, precisions * size
        level, slope, noise = np.array(list(product(_LEVEL_GRID, _SLOPE_GRID, _NOISE_GRID))).T
        log_posterior = _log_prior(level, _LEVEL_GRID) + _log_prior(slope, _SLOPE_GRID)
        level, slope = level / span, slope / span**3
        m, b, pb = np.zeros((3, len(level)))
        pm, bb = (np.full(len(level), _FIRST_VARIANCE / scale) for scale in (1, span**2))
        for step, value, precision in zip(
            np.diff(places, prepend=places[0]), values, precisions, strict=True
        ):
            m = m + step * b
            pm = pm + step * (2 * pb + step * bb + level + slope * step**2 / 3)
            pb, bb = pb + step * (bb + slope * step / 2), bb + slope * step
            variance, error = pm + noise / precision, value - m
            log_posterior -= (np.log(variance) + error**2 / variance) / 2
            m, b = m + pm / variance * error, b + pb / variance * error
            kept = noise / precision / variance
            pm, pb, bb = pm * kept, pb * kept, np.maximum(bb - pb**2 / variance, 0)
        mean, covariance = (
            np.array([centre + unit * m, unit * b]),
            np.array([[pm, pb], [pb, bb]]),
        )
        probability = special.softmax(log_posterior)
        return cls(probability, size * level, size * slope, mean, size * covariance)

    @property
    def drifts(self) -> float:
        """The probability that the level has a Brownian part."""
        return float(self.probability[self.level_rate > 0].sum())

    def forecasts(self, size: int, rng: np.random.Generator) -> Array:
        """Draw the multipliers of 1, d^0.5, d and d^1.5 in the level at d past the last place,
        as (4, draw).

        Their mean over the draws is exact.
        """
        marks = (rng.permutation(size) + 0.5) / size
        at = np.minimum(
            np.searchsorted(np.cumsum(self.probability), marks), len(self.probability) - 1
        )
        (pm, pb), (_, bb) = self.covariance[..., at]
        first, second, brownian, integrated = rng.standard_normal((4, size))
        along = pb / np.sqrt(pm)
        draws = np.array(
            [
                self.mean[0, at] + np.sqrt(pm) * first,
                np.sqrt(self.level_rate[at]) * brownian,
                self.mean[1, at]
                + along * first
                + np.sqrt(np.maximum(bb - along**2, 0)) * second,
                np.sqrt(self.slope_rate[at] / 3) * integrated,
            ]
        )
        level, slope = self.mean @ self.probability
        return draws + (np.array([level, 0, slope, 0]) - draws.mean(axis=1))[:, None]


def _log_prior(values: Array, grid: Array) -> Array:
    return np.log(np.where(values > 0, (1 - _ABSENT) / (len(grid) - 1), _ABSENT))
