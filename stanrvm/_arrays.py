"""The array type, and work on long arrays in pieces of bounded size."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_CELLS = 1_000_000


def row_chunks(rows: int, cells_per_row: int) -> Iterator[slice]:
    """Slices over `rows`, each worth about 8 MB of floats."""
    step = max(1, _CELLS // max(1, cells_per_row))
    for start in range(0, rows, step):
        yield slice(start, min(start + step, rows))


def squared_distances(a: Array, b: Array) -> Array:
    """Between each row of `a` and each of `b`; for centred features of modest size."""
    squares = a @ (-2 * b.T)
    squares += np.einsum("ij,ij->i", a, a)[:, None]
    squares += np.einsum("ij,ij->i", b, b)
    return np.maximum(squares, 0, out=squares)
