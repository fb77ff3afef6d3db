"""Numbers of which a monotone transform has normal or Student-t noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux
from .family import Family
from .gaussian import Gaussian
from .indirect import Indirect
from .location_scale import LocationScale
from .power_transform import PowerTransform
from .quadrature_nodes import FEW

#: Student-t noise enters the mean as the normal with the same quantile at this level.
_MATCHED_LEVEL = 0.95


@dataclass(frozen=True)
class Transformed(Indirect):
    """transform(y) = eta + sigma * error. Training chooses the transform and the errors."""

    transform: PowerTransform = PowerTransform(0.5, 0.0, 0.5, 50.0)
    errors: LocationScale = Gaussian()
    name = "transformed"
    link = "transformed"
    takes_offset = False

    @property
    def link_power(self) -> float | None:
        return self.transform.power if self.transform.power < 1 else None

    def describe(self, response: str) -> str:
        return f"transformed: {self.transform.describe(response)} has {self.errors.title}"

    @property
    def working(self) -> Family:
        return self.errors

    def working_response(self, y: Array) -> Array:
        return self.transform(y)

    def log_jacobian(self, y: Array) -> Array:
        return self.transform.log_slope(y)

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        return self.errors.log_likelihood(self.transform(y), eta, aux) + self.log_jacobian(y)

    def mean_quadrature(self, aux: Aux) -> tuple[PowerTransform, Array, Array]:
        """A Student-t's far tails are there for slips, and through a logarithm they would
        decide the mean. So the normal with the same central 90% stands in for it."""
        matched = self.errors.error_quantiles(np.array(_MATCHED_LEVEL), aux)
        return (
            self.transform,
            np.multiply.outer(matched / special.ndtri(_MATCHED_LEVEL), FEW[0]),
            FEW[1],
        )

    def mean(self, eta: Array, aux: Aux) -> Array:
        transform, steps, weights = self.mean_quadrature(aux)
        total = np.zeros(np.shape(eta))
        for step, weight in zip(steps.T, weights, strict=True):
            total = total + weight * transform.inverse(eta + aux["sigma"] * step)
        return total

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        return self.errors.cdf(self.transform(y), eta, aux)

    def quantile_function(self, levels: Array, aux: Aux) -> Callable[[Array], Array]:
        transformed = self.errors.quantile_function(levels, aux)
        return lambda eta: self.transform.inverse(transformed(eta))

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        return self.transform.inverse(self.errors.simulate(eta, aux, rng))


def mean_quadrature(family: Family, aux: Aux) -> tuple[PowerTransform, Array, Array] | None:
    """For a transformed family, its mean as a weighted sum of the transform's inverse at
    eta + sigma * step: that transform, the steps along a last axis, and their weights."""
    return family.mean_quadrature(aux) if isinstance(family, Transformed) else None
