"""Numbers with normal noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from .._support.arrays import Array, row_chunks
from .auxiliary import Aux
from .family import RowArrays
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

    def sufficient_rows(self, phi: Array, y: Array, offset: Array, count: Array) -> RowArrays:
        """By QR, at most one row more than there are columns, with the same total count and
        the same weighted sum of squares at any w."""
        triangle: Any = np.empty((0, phi.shape[1] + 1))
        for rows in row_chunks(*phi.shape):
            part = np.column_stack([phi[rows], y[rows] - offset[rows]])
            part *= np.sqrt(count[rows, None])
            triangle = np.linalg.qr(np.vstack([triangle, part]), mode="r")
        each = np.full(len(triangle), count.sum() / len(triangle))
        triangle = triangle / np.sqrt(each[:, None])
        return triangle[:, :-1], triangle[:, -1], np.zeros(len(each)), each
