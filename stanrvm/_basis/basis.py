"""A chosen basis, which gives the matrix Phi for any rows."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._arrays import Array, row_chunks
from .._features import Rows
from .._model import Likelihood
from ..kernels import RBF
from .scaling import Scaling


class Kernel(Protocol):
    """What a basis needs of a kernel. `embed` prepares scaled rows for the others."""

    def embed(self, z: Array) -> Array: ...
    def __call__(self, a: Array, b: Array) -> Array: ...
    def diagonal(self, a: Array) -> Array: ...
    def describe(self) -> str: ...
    def learnt(self) -> dict[str, Array]:
        """What was learnt about each scaled column, by name."""


@dataclass(frozen=True)
class Given:
    """A kernel of the user's choice."""

    kernel: RBF
    by_evidence: bool = False

    def embed(self, z: Array) -> Array:
        return z

    def __call__(self, a: Array, b: Array) -> Array:
        return self.kernel(a, b)

    def diagonal(self, a: Array) -> Array:
        return np.ones(len(a))

    def describe(self) -> str:
        return self.kernel._describe() + (" (by evidence)" if self.by_evidence else "")

    def learnt(self) -> dict[str, Array]:
        return {}


@dataclass(frozen=True)
class Basis:
    """Phi = [1, (K - mean) mixing], where K is the kernel between rows and centres.

    The paper's raw basis has no mixing: Phi = [1, K].
    """

    scaling: Scaling
    kernel: Kernel
    #: The centres, scaled and embedded, and their positions among the training rows.
    centres: Array
    positions: Array
    mean: Array
    mixing: Array | None

    @classmethod
    def plain(cls, scaling: Scaling, kernel: Kernel, x: Array, at: Array) -> "Basis":
        """Kernel columns as they are, centred on rows `x`, which stand at `at`."""
        return cls(scaling, kernel, kernel.embed(scaling(x)), at, np.zeros(len(x)), None)

    @property
    def size(self) -> int:
        return len(self.centres)

    @property
    def is_raw(self) -> bool:
        return self.mixing is None

    def kernel_columns(self, x: Array) -> Array:
        return self.kernel(self.kernel.embed(self.scaling(x)), self.centres)

    def __call__(self, x: Array) -> Array:
        phi = np.ones((len(x), 1 + self.size))
        for rows in row_chunks(len(x), self.size + self.centres.shape[1]):
            columns = self.kernel_columns(x[rows]) - self.mean
            phi[rows, 1:] = columns if self.mixing is None else columns @ self.mixing
        return phi

    def coefficients(self, w: Array) -> Array:
        """The multipliers of the plain kernel columns, from weights on Phi."""
        return w[..., 1:] if self.mixing is None else w[..., 1:] @ self.mixing.T

    def likelihood(self, rows: Rows) -> Likelihood:
        make = Likelihood.all_shrunk if self.is_raw else Likelihood.with_intercept
        return make(self(rows.x), rows.y, rows.weight)
