"""A kernel with all its hyperparameters settled, as the basis calls it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._support.arrays import Array
from .._support.errors import RVMValueError
from ..kernels import Kernel


class FittedKernel(Protocol):
    """A kernel with all its hyperparameters settled.

    `embed` prepares scaled rows for the other methods.
    """

    @property
    def is_definite(self) -> bool: ...
    def embed(self, z: Array) -> Array: ...
    def __call__(self, a: Array, b: Array) -> Array: ...
    def diagonal(self, a: Array) -> Array: ...
    def describe(self) -> str: ...
    def hyperparameters(self) -> dict[str, Array]:
        """The hyperparameters that were learnt, by name, with a value for each
        scaled column."""


@dataclass(frozen=True)
class UserKernel:
    """A kernel of the user's choice. It sees every feature column; a constant one is 0."""

    kernel: Kernel
    #: Which feature columns vary.
    varying: Array
    by_evidence: bool = False

    @property
    def is_definite(self) -> bool:
        return self.kernel._is_definite()

    def embed(self, z: Array) -> Array:
        whole = np.zeros((len(z), len(self.varying)))
        whole[:, self.varying] = z
        return whole

    def __call__(self, a: Array, b: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            values = self.kernel(a, b)
        if not max(values.max(initial=0), -values.min(initial=0)) < 1e100:
            raise RVMValueError(
                f"The kernel, {self.kernel._describe()}, is undefined or above 1e100 on some "
                "rows. Check it, or look for extreme values in the features."
            )
        return values

    def diagonal(self, a: Array) -> Array:
        parts = (a[start : start + 32] for start in range(0, len(a), 32))
        return np.concatenate([np.diag(self(part, part)) for part in parts])

    def describe(self) -> str:
        return self.kernel._describe() + (" (by evidence)" if self.by_evidence else "")

    def hyperparameters(self) -> dict[str, Array]:
        widths = [getattr(leaf, "width", 0) for leaf in self.kernel._leaves()]
        several = [np.array(width)[self.varying] for width in widths if np.ndim(width)]
        return {"width": several[0]} if several and self.by_evidence else {}
