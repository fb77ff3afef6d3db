"""Numbers with normal noise."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux
from .location_scale import LocationScale
from .noise_shape import NoiseShape
from .quadrature_nodes import FEW


@dataclass(frozen=True)
class Gaussian(LocationScale):
    """y ~ Normal(eta, sigma).

    With a `shape` it is fitted as that, but predicts with the shape.
    """

    shape: NoiseShape | None = None

    name = "gaussian"
    title = "Gaussian noise"
    is_quadratic = True

    def describe(self, response: str) -> str:
        return self.shape.describe() if self.shape else self.title

    def log_density(self, y: Array, eta: Array, aux: Aux) -> Array:
        if self.shape is None:
            return self.log_likelihood(y, eta, aux)
        return self.shape.log_density((y - eta) / aux["sigma"]) - np.log(aux["sigma"])

    def error_quadrature(self, aux: Aux) -> tuple[Array, Array]:
        return self.shape.quadrature if self.shape else FEW

    def log_error_density(self, squares: Array, aux: Aux) -> Array:
        return -0.5 * (squares + np.log(2 * np.pi))

    def error_precision(self, squares: Array, aux: Aux) -> Array:
        return np.ones_like(squares)

    def error_quantiles(self, levels: Array, aux: Aux) -> Array:
        return self.shape.quantiles(levels) if self.shape else special.ndtri(levels)

    def fisher_information(self, aux: Aux) -> Array:
        return np.array([[2.0]])

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        return (self.shape.cdf if self.shape else special.ndtr)((y - eta) / aux["sigma"])

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        errors = rng.standard_normal(eta.shape)
        errors = self.shape.quantiles(special.ndtr(errors)) if self.shape else errors
        return eta + aux["sigma"] * errors
