"""Kernels: small immutable values that measure how alike two rows are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from ._arguments import between, one_of
from ._arrays import Array
from ._errors import RVMValueError

__all__ = ["RBF"]


@dataclass(frozen=True)
class RBF:
    """The Gaussian kernel, k(x, z) = exp(-|x - z|^2 / (2 width^2)).

    The width is in standard deviations of the features, or in their own units under
    basis="raw". With no width, it is chosen from the training data.
    """

    width: float | None = None

    def __post_init__(self) -> None:
        if self.width is not None:
            between("width", self.width, 0)

    def __call__(self, x: Array, z: Array) -> Array:
        """The kernel between each row of `x` and each row of `z`."""
        if self.width is None:
            raise RVMValueError("This kernel has no width yet: use RBF(width=...).")
        with np.errstate(over="ignore"):
            return np.exp(-0.5 * (cdist(x, z) / self.width) ** 2)

    def _describe(self) -> str:
        return f"RBF, width {self.width:.3g}"


def _resolve(kernel: Any) -> RBF | None:
    """The kernel that was asked for; None leaves its whole form to the data."""
    if isinstance(kernel, RBF):
        return kernel
    one_of("kernel, unless it is an RBF(...),", kernel, ["rbf"])
    return None
