"""Box and Cox's powers, continued as straight lines beyond the values seen in training."""

from dataclasses import dataclass

import numpy as np

from .._support.arrays import Array, weighted_quantiles

#: If the origin cannot be 0, it lies below the least value by this quantile of the distances up
#: from there. Nearer, the least values would get densities without limit. Counts get log(y +
#: 1).
_GAP_LEVEL = 0.05
#: The knees lie beyond the mean of this many values at each end, so that neither is one row's.
_END_VALUES = 3
#: Their distances from the origin, as multiples of those means'. The margins leave room for
#: the noise of the rows at the ends.
_LOW_MARGIN, _HIGH_MARGIN = 0.5, 1.5


@dataclass(frozen=True)
class PowerTransform:
    """The transform (y - origin)^power, or log(y - origin) for a power of 0, with y - origin
    from `low` to `high`.

    Past those knees it goes on along its tangent, so that its inverse cannot explode.
    """

    power: float
    origin: float
    low: float
    high: float

    @classmethod
    def spanning(cls, y: Array, weight: Array, power: float) -> "PowerTransform":
        """The origin is 0 if the values are positive and come near enough for a power to
        tell."""
        least, origin = y.min(), 0.0
        if not 0 < least <= np.ptp(y):
            above = y > least
            origin = least - weighted_quantiles(y[above] - least, weight[above], _GAP_LEVEL)
        values = np.unique(y) - origin
        low = min(values[:_END_VALUES].mean(), _END_VALUES * values[0] / 2)
        high = values[-_END_VALUES:].mean()
        return cls(power, float(origin), float(_LOW_MARGIN * low), float(_HIGH_MARGIN * high))

    def __call__(self, y: Array) -> Array:
        inside = self._inside(y)
        return self._curve(inside) + self._slope(inside) * (y - self.origin - inside)

    def log_slope(self, y: Array) -> Array:
        return np.log(self._slope(self._inside(y)))

    def inverse(self, z: Array) -> Array:
        (bottom, top), (below, above) = self.knees, self.inverse_slopes
        inside = np.clip(z, bottom, top)
        y = inside ** (1 / self.power) if self.power else np.exp(inside)
        return self.origin + y + np.where(z < bottom, below, above) * (z - inside)

    @property
    def knees(self) -> Array:
        """The two knees, on the transformed scale."""
        return self._curve(np.array([self.low, self.high]))

    @property
    def inverse_slopes(self) -> Array:
        """The inverse's slopes on the two straight parts."""
        return 1 / self._slope(np.array([self.low, self.high]))

    def describe(self, name: str) -> str:
        if self.origin:
            name += f" {'-' if self.origin > 0 else '+'} {abs(self.origin):.4g}"
        if not self.power:
            return f"log({name})"
        return f"({name})^{self.power:g}" if " " in name else f"{name}^{self.power:g}"

    def _inside(self, y: Array) -> Array:
        return np.clip(y - self.origin, self.low, self.high)

    def _curve(self, inside: Array) -> Array:
        return inside**self.power if self.power else np.log(inside)

    def _slope(self, inside: Array) -> Array:
        return (self.power or 1) * inside ** (self.power - 1)
