"""Quick, evenly spread draws of new observations, where exact quantiles would be slow."""

from functools import cache
from itertools import count, islice

import numpy as np
from scipy import ndimage, special

from .._support.arrays import Array

#: The table of gamma quantiles: its normal scores, which reach levels of 1e-8, and the logs of
#: its shapes, beyond which its entries are at their limits. Its error is under 0.001 of an sd.
_SCORES, _LOG_SHAPES = np.linspace(-5.6, 5.6, 225), np.linspace(-8, 16, 193)


def companion_levels(levels: Array, number: int = 0) -> Array:
    """Other probabilities, which make a lattice with `levels` and with those of each `number`.

    Multiples of the golden ratio and of the primes' square roots, less their whole parts, are
    spread evenly from 0 to 1, alone and jointly. The root of 5 would repeat the golden ratio.
    """
    primes = (n for n in count(2) if n != 5 and all(n % k for k in range(2, n)))
    step = np.sqrt(next(islice(primes, number - 1, None))) if number else (np.sqrt(5) - 1) / 2
    return (np.argsort(np.argsort(levels)) * step + 0.5) % 1


def log_gamma_quantiles(levels: Array, shape: Array) -> Array:
    """The logs of the quantiles of a gamma variable with mean 1.

    With a shape for each row and draw, they are interpolated in a table.
    """
    if np.ndim(shape) < 2:
        return _exact(levels, shape)
    places = [
        (values - grid[0]) / (grid[1] - grid[0])
        for values, grid in ((special.ndtri(levels), _SCORES), (np.log(shape), _LOG_SHAPES))
    ]
    found = ndimage.map_coordinates(
        _table(), np.broadcast_arrays(*places), order=1, mode="nearest"
    )
    return found / _steadying(shape)


def _exact(levels: Array, shape: Array) -> Array:
    """The exact log quantiles of a gamma variable with mean 1.

    Where a quantile underflows, the CDF is x^shape / Gamma(1 + shape).
    """
    quantiles = special.gammaincinv(shape, levels)
    tiny = (np.log(levels) + special.gammaln(1 + shape)) / shape
    return np.where(quantiles > 1e-300, np.log(quantiles + 1e-320), tiny) - np.log(shape)


def _steadying(shape: Array) -> Array:
    """The factor that gives a log quantile a limit as the shape goes to 0 and to infinity."""
    return shape / np.sqrt(1 + shape)


@cache
def _table() -> Array:
    shapes = np.exp(_LOG_SHAPES)
    return _exact(special.ndtr(_SCORES)[:, None], shapes) * _steadying(shapes)
