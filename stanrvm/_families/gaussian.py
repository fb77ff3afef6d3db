"""Numbers with normal noise."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux
from .location_scale import LocationScale


@dataclass(frozen=True)
class Gaussian(LocationScale):
    """y ~ Normal(eta, sigma)."""

    name = "gaussian"
    title = "Gaussian noise"
    is_quadratic = True

    def log_error_density(self, squares: Array, aux: Aux) -> Array:
        return -0.5 * (squares + np.log(2 * np.pi))

    def error_precision(self, squares: Array, aux: Aux) -> Array:
        return np.ones_like(squares)

    def error_quantiles(self, levels: Array, aux: Aux) -> Array:
        return special.ndtri(levels)

    def fisher_information(self, aux: Aux) -> Array:
        return np.array([[2.0]])

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        return special.ndtr((y - eta) / aux["sigma"])

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        return eta + aux["sigma"] * rng.standard_normal(eta.shape)
