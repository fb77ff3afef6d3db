"""The values that a response can take, where training chose its family."""

from dataclasses import dataclass, replace

import numpy as np

from .._support.arrays import Array


@dataclass(frozen=True)
class Bounds:
    """A prediction is cut off at these: the probability beyond a bound is a mass on it."""

    low: float = -np.inf
    high: float = np.inf
    #: Where a family has no density on a bound, a value there is scored this far inside.
    margin: float = 0.0
    #: Whether a continuous family's values are rounded to whole numbers.
    is_rounded: bool = False

    def with_margin_for(self, y: Array) -> "Bounds":
        """The same bounds, with a margin of about half the least distance of these values."""
        distances = np.minimum(y - self.low, self.high - y)
        if not np.isfinite(nearest := distances[distances > 0].min(initial=np.inf)):
            return self
        # A power of 2, so that it does not tell one row's value.
        return replace(self, margin=float(2 ** np.floor(np.log2(nearest) - 1)))

    def clip(self, values: Array) -> Array:
        is_open = self.low == -np.inf and self.high == np.inf
        return values if is_open else np.clip(values, self.low, self.high)

    def observed(self, values: Array) -> Array:
        """Turn a family's draws into values that the response can take."""
        return self.clip(np.round(values) + 0.0 if self.is_rounded else values)

    def inside(self, y: Array) -> Array:
        """Move each value that is on a bound, or beyond it, to just inside."""
        above = np.where(y <= self.low, self.low + self.margin, y)
        return np.where(y >= self.high, self.high - self.margin, above)

    def excludes(self, y: Array) -> Array:
        return (y < self.low) | (y > self.high)
