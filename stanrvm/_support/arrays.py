"""The array type, chunks of bounded size, distances and quantiles."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

#: 8 MB of floats: enough for BLAS to run at full speed, and little beside a table.
_CELLS = 1_000_000
#: Doubles hold every whole number up to this.
EXACT_INTEGERS = 2**53


def row_chunks(rows: int, cells_per_row: int) -> Iterator[slice]:
    """Slices over `rows`, each worth about 8 MB of floats."""
    step = max(1, _CELLS // max(1, cells_per_row))
    for start in range(0, rows, step):
        yield slice(start, min(start + step, rows))


def are_whole(values: Array) -> bool:
    return bool((values == np.round(values)).all())


def squared_distances(a: Array, b: Array) -> Array:
    """Between each row of `a` and each of `b`; for centred features of modest size."""
    squares = a @ (-2 * b.T)
    squares += np.einsum("ij,ij->i", a, a)[:, None]
    squares += np.einsum("ij,ij->i", b, b)
    return np.maximum(squares, 0, out=squares)


def nearest_positions(ascending: Array, values: Array) -> Array:
    """For each value, the position of the nearest of some ascending ones."""
    return np.searchsorted((ascending[1:] + ascending[:-1]) / 2, values)


def weighted_quantiles(values: Array, weight: Array, levels: Array | float) -> Array:
    """Weighted quantiles, midway between two values where the level falls on a step."""
    order = np.argsort(values)
    share = np.cumsum(weight[order]) / weight.sum()
    sides = [np.searchsorted(share, levels + nudge) for nudge in (-1e-9, 1e-9)]
    return values[order][np.minimum(sides, len(values) - 1)].mean(axis=0)


def central_interval(draws: Array, prob: float, axis: int = 0) -> Array:
    """The lower and upper ends, along a new first axis."""
    return np.quantile(draws, [(1 - prob) / 2, (1 + prob) / 2], axis)


def interpolated_quantiles(values: Array, weight: Array, levels: Array) -> Array:
    """Weighted quantiles by NumPy's and R's default rule, with each value repeated `weight`
    times.
    """
    order = np.argsort(values)
    running = np.cumsum(weight[order]) * max(len(values) / weight.sum(), 1)
    place = levels * (running[-1] - 1)
    steps = np.searchsorted(running, np.floor(place) + np.array([[1e-9], [1 + 1e-9]]))
    below, above = values[order][np.minimum(steps, len(values) - 1)]
    return below + place % 1 * (above - below)


def row_norm(columns: Array, weight: Array) -> float:
    """The rows' root mean squared norm, kept above 0 so that it can divide."""
    squares = np.einsum("ij,ij->i", columns, columns)
    return max(float(np.sqrt(np.average(squares, weights=weight))), 1e-8)


def to_five_digits(values: Array) -> Array:
    """Rounded to 15 bits, so that a file holds them in a third of the space."""
    mantissa, exponent = np.frexp(np.ascontiguousarray(values))
    return np.ldexp(np.round(mantissa * 2**15) / 2**15, exponent)
