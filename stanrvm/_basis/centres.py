"""Choosing centres by randomly pivoted Cholesky (Chen, Epperly, Tropp and Webber)."""

from collections.abc import Callable

import numpy as np

from .._arrays import Array

_EXPLAINED = 1e-6
_FEWEST = 5


def pivots(
    kernel: Callable[[Array, Array], Array],
    z: Array,
    diagonal: Array,
    importance: Array,
    most: int,
    enough: float = 0.0,
) -> Array:
    """Positions of up to `most` rows whose kernel columns stand in for all rows'.

    A row's chance is its importance times the prior variance that the centres so far
    leave unexplained there. Choosing stops when those products sum to `enough`. It
    takes one kernel column a centre, and its seed is fixed, so that the model depends
    on the data alone.
    """
    rng = np.random.default_rng(0)
    factor = np.zeros((min(most, len(z)), len(z)))
    left = diagonal.astype(float)
    chosen: list[int] = []
    for step, column in enumerate(factor):
        chance = np.cumsum(np.where(left > _EXPLAINED * diagonal, left, 0) * importance)
        if chance[-1] <= (enough if step >= _FEWEST else 0):
            break
        row = int(np.searchsorted(chance, rng.random() * chance[-1], side="right"))
        column[:] = kernel(z, z[[row]])[:, 0] - factor[:step, row] @ factor[:step]
        column /= np.sqrt(left[row])
        left -= column**2
        chosen.append(row)
    return np.array(chosen)


def by_class(y: Array, count: Array) -> Array:
    """Importance that gives each class the same total, so the rare one is covered."""
    return count / np.where(y == 1, count @ y, count @ (1 - y))


def by_curvature(precision: Array, count: Array) -> Array:
    """Importance by what each row tells the fit, with a floor so none is ignored."""
    return count * (precision + 0.1 * (count @ precision) / count.sum())
