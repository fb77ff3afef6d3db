"""The block of kernel columns, one for each centre."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._kernel.fitted_kernel import FittedKernel, UserKernel
from .._kernel.scaling import Scaling
from .._model.blocks import Basis, Block
from .._model.rows import Inputs, Rows
from .._model.training_set import TrainingSet
from .._support.arrays import Array, row_chunks
from ..kernels import Linear


@dataclass(frozen=True)
class KernelBlock(Block):
    """The columns (K - mean) mixing, where K is the kernel between rows and centres.

    `mixing` is a symmetric matrix, or a scale for each column. The paper's raw basis has
    none, and its columns are K.
    """

    scaling: Scaling
    kernel: FittedKernel
    #: The centres, scaled and embedded, and their positions among the training rows.
    centres: Array
    positions: Array
    mean: Array
    mixing: Array | None
    name = "kernel"

    @classmethod
    def plain(cls, scaling: Scaling, kernel: FittedKernel, x: Array, at: Array) -> Self:
        """K itself, with the encoded rows `x` as centres. They stand at positions `at`."""
        return cls(scaling, kernel, kernel.embed(scaling(x)), at, np.zeros(len(x)), None)

    @classmethod
    def at(cls, scaling: Scaling, kernel: FittedKernel, centres: TrainingSet) -> Self:
        """K itself, with these training rows as centres."""
        return cls.plain(scaling, kernel, centres.rows.x, centres.positions)

    @classmethod
    def empty(cls) -> Self:
        """A block with no centres, for a model whose terms are all outside the kernel."""
        none, kernel = np.empty(0), UserKernel(Linear(), np.empty(0, bool))
        return cls(Scaling.none(0), kernel, np.empty((0, 0)), np.arange(0), none, none)

    @classmethod
    def of(cls, basis: Basis) -> Self:
        block = basis[cls.name]
        assert isinstance(block, cls)
        return block

    @property
    def labels(self) -> list[str]:
        return [str(s) for s in range(1, 1 + self.size)]

    @property
    def size(self) -> int:
        return len(self.centres)

    @property
    def is_raw(self) -> bool:
        return self.mixing is None

    def embed(self, x: Array) -> Array:
        """Encoded rows as the kernel takes them, like the centres."""
        return self.kernel.embed(self.scaling(x))

    def columns(self, inputs: Inputs) -> Array:
        columns = np.empty((len(inputs), self.size))
        for rows in row_chunks(len(inputs), self.size + self.centres.shape[1]):
            plain = self.kernel(self.embed(inputs.x[rows]), self.centres)
            columns[rows] = self.mixed(plain - self.mean)
        return columns

    def sds(self, rows: Rows) -> Array:
        """Each column's sd over some rows."""
        share, moments = rows.weight / rows.weight.sum(), np.zeros((2, self.size))
        for part in row_chunks(len(rows), self.size):
            columns = self.columns(rows.take(part))
            moments += share[part] @ columns, share[part] @ columns**2
        return np.sqrt(np.maximum(moments[1] - moments[0] ** 2, 0))

    def nearest(self, inputs: Inputs, among: Array) -> Array:
        """For each row, which of some centres is nearest by the kernel's own distance."""
        centres, found = self.centres[among], []
        own = self.kernel.diagonal(centres)
        for rows in row_chunks(len(inputs), len(among) + centres.shape[1]):
            found.append(
                (own - 2 * self.kernel(self.embed(inputs.x[rows]), centres)).argmin(axis=1)
            )
        return np.concatenate(found)

    def mixed(self, values: Array) -> Array:
        """Multiply `values` by `mixing`.

        Of weights, that gives the multipliers of K's columns.
        """
        if self.mixing is None:
            return values
        return values @ self.mixing if self.mixing.ndim == 2 else values * self.mixing

    def take(self, kept: Array) -> Self:
        """Some of the centres, if `mixing` keeps their columns apart."""
        assert self.mixing is not None
        assert self.mixing.ndim == 1
        parts = {name: getattr(self, name)[kept] for name in ("centres", "positions", "mean")}
        return replace(self, mixing=self.mixing[kept], **parts)
