"""Choosing centres by randomly pivoted Cholesky (Chen, Epperly, Tropp and Webber)."""

from collections.abc import Callable

import numpy as np

from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.subsampling import weighted_sample
from .fitted_kernel import FittedKernel

_EXPLAINED = 1e-6
_FEWEST = 5
#: A centre is slight if the data give its column under this share of the prior's precision. Its
#: gain on new rows goes as the square of that. Choosing stops after a run of slight ones.
_SLIGHT, _RUN = 0.25, 10
_LANDMARKS = 300


def pivots(
    kernel: Callable[[Array, Array], Array],
    z: Array,
    diagonal: Array,
    importance: Array,
    most: int,
    enough: float = 0.0,
    explained: float = _EXPLAINED,
) -> Array:
    """Positions of up to `most` rows whose kernel columns stand in for all rows'.

    A row's chance is its importance times the prior variance that the centres so far
    leave unexplained there. Choosing stops when those products sum to `enough` or, if
    that is not 0, when centres have become slight. It
    takes one kernel column a centre, and its seed is fixed, so that the model depends
    on the data alone.
    """
    rng = np.random.default_rng(0)
    factor = np.zeros((min(most, len(z)), len(z)))
    left = diagonal.astype(float)
    chosen: list[int] = []
    gains: list[float] = []
    for step, column in enumerate(factor):
        chance = np.cumsum(np.where(left > explained * diagonal, left, 0) * importance)
        if chance[-1] <= (enough if step >= _FEWEST else 0):
            break
        row = int(np.searchsorted(chance, rng.random() * chance[-1], side="right"))
        column[:] = kernel(z, z[[row]])[:, 0] - factor[:step, row] @ factor[:step]
        column /= np.sqrt(left[row])
        left -= column**2
        chosen.append(row)
        gains.append(float(column**2 @ importance))
        if enough and step >= 2 * _RUN and np.mean(gains[-_RUN:]) < _SLIGHT:
            break
    return np.array(chosen, dtype=np.intp)


def pivots_of(
    kernel: FittedKernel, z: Array, importance: Array, most: int, enough: float = 0.0
) -> Array:
    """`pivots` for any kernel.

    An indefinite one has no Cholesky factor. Its columns over a sample of the rows are
    taken as features instead, whose products always have one.
    """
    if kernel.is_definite:
        chosen = pivots(kernel, z, kernel.diagonal(z), importance, most, enough)
    else:
        features = kernel(z[weighted_sample(importance, max(2 * most, _LANDMARKS))[0]], z).T
        features = features - features.mean(axis=1, keepdims=True)
        squares = np.einsum("ij,ij->i", features, features)
        chosen = pivots(
            np.inner, features, squares, importance, most, explained=_EXPLAINED**1.5
        )
    if not len(chosen):
        raise RVMValueError(
            f"The kernel, {kernel.describe()}, is the same for all rows, so nothing tells "
            "them apart. Choose another."
        )
    return chosen
