"""The fitted weights times the columns of the basis: Phi w."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..._basis.kernel_block import KernelBlock
from ..._model.blocks import Basis
from ..._model.rows import Inputs
from ..._onnx.basis import block_columns
from ..._onnx.encoder import Encoded
from ..._onnx.graph import Tensor
from ..._support.arrays import Array
from .term import LinearTerm


@dataclass(frozen=True, eq=False)
class BasisTerm(LinearTerm, kind="basis"):
    """The first term of every predictor."""

    basis: Basis
    #: (draw, weight), with a weight for each column and output, column by column.
    w: Array

    is_fitted = True

    @cached_property
    def weights(self) -> Array:  # type: ignore[override]
        return self.w.reshape(len(self.w), self.basis.size, -1).transpose(1, 0, 2)

    def columns(self, inputs: Inputs) -> Array:
        return self.basis(inputs)

    def mean(self, inputs: Inputs) -> Array:
        """The term's posterior mean, as (row, output)."""
        return self.basis(inputs) @ self.weights.mean(axis=1)

    def columns_in_graph(self, rows: Encoded) -> Tensor:
        blocks = (block for block in self.basis.blocks if block.size)
        return rows.x.graph.joined([block_columns(b, rows.x, rows.unknown) for b in blocks])

    def on_draws(self, which: slice) -> Self:
        return replace(self, w=self.w[which])

    def at_posterior_mean(self) -> Self:
        return replace(self, w=self.w.mean(axis=0, keepdims=True))

    def anonymised(self) -> Self:
        block = KernelBlock.of(self.basis)
        block = replace(block, positions=np.arange(block.size))
        return replace(self, basis=self.basis.replacing(block))

    def with_positions(self, positions: Array) -> Self:
        """Locate the centres among all the rows, for a fit of the rows at these positions."""
        block = KernelBlock.of(self.basis)
        block = replace(block, positions=positions[block.positions])
        return replace(self, basis=self.basis.replacing(block))

    @cached_property
    def unshrunk(self) -> "BasisTerm":
        """The part that comes before the kernel's: the intercept and any linear() terms."""
        basis = Basis(self.basis.before(KernelBlock.name))
        return BasisTerm(basis, self.w[:, : basis.size * self.weights.shape[2]])
