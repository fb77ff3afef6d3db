"""Numbers of which a monotone transform has normal or Student-t noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._support.arrays import Array
from .auxiliary import Aux
from .family import Family
from .gaussian import Gaussian
from .indirect import Indirect
from .location_scale import LocationScale
from .power_transform import PowerTransform


@dataclass(frozen=True)
class Transformed(Indirect):
    """transform(y) = eta + sigma * error. Training chooses the transform and the errors."""

    transform: PowerTransform = PowerTransform(0.5, 0.0, 0.5, 50.0)
    errors: LocationScale = Gaussian()
    name = "transformed"
    link = "transformed"
    takes_offset = False

    @property
    def growth(self) -> tuple[float, float] | None:
        transform = self.transform
        return (transform.power, transform.sign) if transform.power < 1 else None

    def describe(self, response: str) -> str:
        scaled = self.transform.describe(response)
        return f"transformed: {scaled} has {self.errors.describe(response)}"

    @property
    def working(self) -> Family:
        return self.errors

    def working_response(self, y: Array) -> Array:
        return self.transform(y)

    def log_jacobian(self, y: Array) -> Array:
        return self.transform.log_slope(y)

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        return self.errors.log_likelihood(self.transform(y), eta, aux) + self.log_jacobian(y)

    def log_density(self, y: Array, eta: Array, aux: Aux) -> Array:
        return self.errors.log_density(self.transform(y), eta, aux) + self.log_jacobian(y)

    def mean(self, eta: Array, aux: Aux) -> Array:
        steps, weights = self.errors.error_quadrature(aux)
        total = np.zeros(np.shape(eta))
        for step, weight in zip(steps.T, weights, strict=True):
            total = total + weight * self.transform.inverse(eta + aux["sigma"] * step)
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
    if not isinstance(family, Transformed):
        return None
    return family.transform, *family.errors.error_quadrature(aux)
