"""The values that a response cannot pass, as its training values imply."""

from dataclasses import dataclass

import numpy as np

from .._support.arrays import Array


@dataclass(frozen=True)
class Bounds:
    """A prediction is cut off at these: the probability beyond a bound is a mass on it."""

    low: float = -np.inf
    high: float = np.inf
    #: Where a family has no density on a bound, a value there is scored this far inside.
    margin: float = 0.0

    @classmethod
    def implied(cls, y: Array) -> "Bounds":
        """Values that are never negative have a floor of 0, and those up to 1 a ceiling too."""
        if y.min() < 0:
            return cls()
        high = 1.0 if y.max() <= 1 else np.inf
        distances = np.minimum(y, high - y)
        nearest = distances[distances > 0].min(initial=1.0 if high == 1 else np.inf)
        # A power of 2, so that it does not tell one row's value.
        return cls(0.0, high, float(2 ** np.floor(np.log2(nearest) - 1)))

    def within(self, low: float, high: float) -> "Bounds":
        return Bounds(max(self.low, low), min(self.high, high), self.margin)

    def clip(self, values: Array) -> Array:
        return values if self == Bounds() else np.clip(values, self.low, self.high)

    def inside(self, y: Array) -> Array:
        """Move each value that is on a bound, or beyond it, to just inside."""
        above = np.where(y <= self.low, self.low + self.margin, y)
        return np.where(y >= self.high, self.high - self.margin, above)

    def excludes(self, y: Array) -> Array:
        return (y < self.low) | (y > self.high)
