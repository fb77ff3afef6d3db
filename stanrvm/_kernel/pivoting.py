"""Choosing rows whose kernel columns stand in for all rows', by randomly pivoted Cholesky.

See Chen, Epperly, Tropp and Webber, "Randomly pivoted Cholesky" (2022).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from .._support import limits
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.subsampling import weighted_sample
from .fitted_kernel import FittedKernel

#: A row with less of its variance left than this share is taken as spanned: dividing by the
#: root of what is left would magnify rounding error. Products of an indefinite kernel's columns
#: square its eigenvalues, so there the share is smaller.
_SPANNED, _SPANNED_IF_INDEFINITE = 1e-6, 1e-9
#: The rows at which an indefinite kernel's columns are compared: twice a basis's usual limit.
_LANDMARKS = 300


@dataclass(frozen=True)
class Pivot:
    """A chosen row, and its column of the Cholesky factor F, where F F' nears the kernel."""

    row: int
    column: Array


def pivoted_cholesky(
    kernel: Callable[[Array, Array], Array],
    z: Array,
    diagonal: Array,
    importance: Array,
    spanned: float = _SPANNED,
) -> Iterator[Pivot]:
    """Pivots, for as long as any row is not spanned. Each takes one column of the kernel.

    A row's probability is its importance times the prior variance that the pivots so far leave
    unexplained there. The seed is fixed, so that the model depends on the data alone.
    """
    rng = np.random.default_rng(0)
    factor = np.zeros((min(2 * limits.CENTRES, len(z)), len(z)))
    left = diagonal.astype(float)
    for step, column in enumerate(factor):
        cumulative = np.cumsum(np.where(left > spanned * diagonal, left, 0) * importance)
        if cumulative[-1] <= 0:
            return
        row = int(np.searchsorted(cumulative, rng.random() * cumulative[-1], side="right"))
        column[:] = kernel(z, z[[row]])[:, 0] - factor[:step, row] @ factor[:step]
        column /= np.sqrt(left[row])
        left -= column**2
        yield Pivot(row, column)


def pivots_of(kernel: FittedKernel, z: Array, importance: Array, most: int) -> Iterator[Pivot]:
    """Run `pivoted_cholesky` for any kernel, where about `most` pivots will be taken.

    An indefinite kernel has no Cholesky factor. Its columns over a sample of the rows are taken
    as features instead, whose inner products always have one.
    """
    if kernel.is_definite:
        pivots = pivoted_cholesky(kernel, z, kernel.diagonal(z), importance)
    else:
        features = kernel(z[weighted_sample(importance, max(2 * most, _LANDMARKS))[0]], z).T
        features = features - features.mean(axis=1, keepdims=True)
        squares = np.einsum("ij,ij->i", features, features)
        pivots = pivoted_cholesky(
            np.inner, features, squares, importance, _SPANNED_IF_INDEFINITE
        )
    if (first := next(pivots, None)) is None:
        raise RVMValueError(
            f"The kernel, {kernel.describe()}, is the same for all rows, so nothing tells "
            "them apart. Choose another."
        )
    yield first
    yield from pivots
