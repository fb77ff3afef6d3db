"""Keeping a mean that is exp(eta), or a high power of eta, from exploding beyond the data."""

from dataclasses import dataclass

import numpy as np

from .._support.arrays import Array

#: The kernel's part is taken to be known up to this many posterior sds above its mean on any
#: training row. So the draws for rows like those are all but untouched.
_KNOWN_SDS = 2.0


@dataclass(frozen=True)
class Straightening:
    """Above `limit`, the kernel's part of eta raises the mean along a straight line.

    That line has the slope which the mean had over all the training rows, from least to most.
    The slope at the top is no guide: one value that is out of step with the other features can
    add much to eta. The rest of eta, such as an offset, is untouched.
    """

    limit: float
    #: eta is this power of the mean, or its log for 0.
    power: float
    #: Eta at the limit, for a typical row; and the line's slope over the mean there.
    level: float
    rate: float

    @classmethod
    def of(
        cls, power: float, intercept: float, means: Array, sds: Array
    ) -> "Straightening | None":
        """From the posterior of the kernel's part on each training row."""
        limit = float((means + _KNOWN_SDS * sds).max())
        span, level = max(limit - means.min(), 1e-9), intercept + limit
        if not power:
            return cls(limit, 0.0, level, float(-np.expm1(-span) / span))
        if level <= 0:
            return None
        lowest = max(1 - span / level, 0) ** (1 / power)
        return cls(limit, power, level, float((1 - lowest) / span))

    def change(self, kernel_part: Array) -> Array:
        """What to add to eta."""
        excess = np.maximum(kernel_part - self.limit, 0)
        growth = np.log1p(self.rate * excess)
        return (self.level * np.expm1(self.power * growth) if self.power else growth) - excess
