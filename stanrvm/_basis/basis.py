"""A chosen basis, which gives the matrix Phi for any rows."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from .._arrays import Array, row_chunks
from .._errors import RVMValueError
from .._families.family import Family
from .._features import Rows
from .._model import Likelihood
from ..kernels import Kernel
from .scaling import Scaling


class Similarity(Protocol):
    """What a basis needs of a kernel. `embed` prepares scaled rows for the others."""

    @property
    def is_definite(self) -> bool: ...
    def embed(self, z: Array) -> Array: ...
    def __call__(self, a: Array, b: Array) -> Array: ...
    def diagonal(self, a: Array) -> Array: ...
    def describe(self) -> str: ...
    def learnt(self) -> dict[str, Array]:
        """What was learnt about each scaled column, by name."""


@dataclass(frozen=True)
class Given:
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

    def learnt(self) -> dict[str, Array]:
        widths = [getattr(leaf, "width", 0) for leaf in self.kernel._leaves()]
        several = [np.array(width)[self.varying] for width in widths if np.ndim(width)]
        return {"width": several[0]} if several and self.by_evidence else {}


@dataclass(frozen=True)
class Basis:
    """Phi = [1, (K - mean) mixing], where K is the kernel between rows and centres.

    `mixing` is a matrix, or a scale for each column. The paper's raw basis has none:
    Phi = [1, K].
    """

    scaling: Scaling
    kernel: Similarity
    #: The centres, scaled and embedded, and their positions among the training rows.
    centres: Array
    positions: Array
    mean: Array
    mixing: Array | None

    @classmethod
    def plain(cls, scaling: Scaling, kernel: Similarity, x: Array, at: Array) -> "Basis":
        """Kernel columns as they are, centred on rows `x`, which stand at `at`."""
        return cls(scaling, kernel, kernel.embed(scaling(x)), at, np.zeros(len(x)), None)

    @property
    def size(self) -> int:
        return len(self.centres)

    @property
    def is_raw(self) -> bool:
        return self.mixing is None

    def embed(self, x: Array) -> Array:
        """Encoded rows as the kernel takes them, like the centres."""
        return self.kernel.embed(self.scaling(x))

    def kernel_columns(self, x: Array) -> Array:
        return self.kernel(self.embed(x), self.centres)

    def __call__(self, x: Array) -> Array:
        phi = np.ones((len(x), 1 + self.size))
        for rows in row_chunks(len(x), self.size + self.centres.shape[1]):
            phi[rows, 1:] = self._mixed(self.kernel_columns(x[rows]) - self.mean)
        return phi

    def coefficients(self, w: Array) -> Array:
        """The multipliers of the plain kernel columns, from weights on Phi."""
        return self._mixed(w[..., 1:])  # A matrix of mixing is symmetric.

    def on(self, kept: Array) -> "Basis":
        """Some of the centres, if `mixing` keeps their columns apart."""
        assert self.mixing is not None
        parts = {name: getattr(self, name)[kept] for name in ("centres", "positions", "mean")}
        return replace(self, mixing=self.mixing[kept], **parts)

    def likelihood(self, rows: Rows, family: Family) -> Likelihood:
        make = Likelihood.all_shrunk if self.is_raw else Likelihood.with_intercept
        return make(self(rows.x), rows.y, rows.weight, family)

    def _mixed(self, columns: Array) -> Array:
        if self.mixing is None:
            return columns
        return columns @ self.mixing if self.mixing.ndim == 2 else columns * self.mixing
