"""Box and Cox's powers, which pull in a response's longer tail."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from .._support.arrays import Array, weighted_quantiles

#: An origin other than 0 lies below the least value by this quantile of the distances up
#: from there. Nearer, the least values would get densities without limit. Counts get log(y +
#: 1).
_GAP_LEVEL = 0.05
#: The knees lie beyond the mean of this many values at each end, so that neither is one row's.
_END_VALUES = 3
#: Their distances from the origin, as multiples of those means'. The lower leaves room for the
#: noise of the least rows. The upper is there only so that no power overflows.
_LOW_MARGIN, _HIGH_MARGIN = 0.5, 100.0


@dataclass(frozen=True)
class PowerTransform:
    """The transform d^power, or log(d) for a power of 0, of the distance d = y - origin.

    For a longer tail on the left the `sign` is -1: then d = origin - y, and the result is
    negated, so that it still rises with y. Past the knees, where d is `low` and `high`, it goes
    on along its tangent.
    """

    power: float
    origin: float
    low: float
    high: float
    sign: float = 1.0

    @classmethod
    def logarithms(cls, y: Array, weight: Array, sign: float) -> list["PowerTransform"]:
        """The logarithm about each origin that is worth a try: 0, if the values stop short of
        it and come near enough for a power to tell; and just short of the values."""
        y = sign * y
        above = y > (least := y.min())
        origins = [least - weighted_quantiles(y[above] - least, weight[above], _GAP_LEVEL)]
        if 0 < least <= np.ptp(y):
            origins = [0.0, *(origin for origin in origins if origin > least / 2)]
        return [cls._spanning(np.unique(y) - origin, sign * origin, sign) for origin in origins]

    @classmethod
    def _spanning(cls, distances: Array, origin: float, sign: float) -> "PowerTransform":
        low = _LOW_MARGIN * min(distances[:_END_VALUES].mean(), _END_VALUES * distances[0] / 2)
        high = _HIGH_MARGIN * distances[-_END_VALUES:].mean()
        return cls(0.0, float(origin) + 0.0, float(low), float(high), sign)

    def __call__(self, y: Array) -> Array:
        distance, inside = self._distances(y)
        return self.sign * (self._curve(inside) + self._slope(inside) * (distance - inside))

    def log_slope(self, y: Array) -> Array:
        return np.log(self._slope(self._distances(y)[1]))

    def inverse(self, z: Array) -> Array:
        """A mean takes this at every row, draw and node, so the tangents wait to be needed."""
        (bottom, top), z = self.knees, self.sign * np.asarray(z)
        inside = np.clip(z, bottom, top)
        distance = np.asarray(
            _powered(inside, 1 / self.power) if self.power else np.exp(inside)
        )
        if (is_beyond := z != inside).any():
            past = z[is_beyond] - np.asarray(inside)[is_beyond]
            distance[is_beyond] += np.where(past < 0, *self.inverse_slopes) * past
        return self.origin + self.sign * distance

    @property
    def knees(self) -> Array:
        """The power, or the log, of `low` and `high`."""
        return self._curve(np.array([self.low, self.high]))

    @property
    def inverse_slopes(self) -> Array:
        """The inverse's slopes on the two straight parts."""
        return 1 / self._slope(np.array([self.low, self.high]))

    def describe(self, name: str) -> str:
        if self.sign < 0:
            name = f"({name})" if " " in name else name
            name = f"{self.origin:.4g} - {name}" if self.origin else f"-{name}"
        elif self.origin:
            name += f" {'-' if self.origin > 0 else '+'} {abs(self.origin):.4g}"
        minus = "-" * (self.sign < 0)
        if not self.power:
            return f"{minus}log({name})"
        name = f"({name})" if minus or " " in name else name
        return f"{minus}{name}^{self.power:g}"

    def _distances(self, y: Array) -> tuple[Array, Array]:
        """The distance from the origin, and that held between the knees."""
        distance = self.sign * (y - self.origin)
        return distance, np.clip(distance, self.low, self.high)

    def _curve(self, inside: Array) -> Array:
        return inside**self.power if self.power else np.log(inside)

    def _slope(self, inside: Array) -> Array:
        return (self.power or 1) * inside ** (self.power - 1)


def _powered(values: Array, exponent: float) -> Array:
    """A whole power by multiplying, which is several times as fast."""
    if exponent.is_integer():
        return reduce(np.multiply, [values] * int(exponent))
    return values**exponent
