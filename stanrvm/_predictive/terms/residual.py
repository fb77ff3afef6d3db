"""The Nystrom residual: the part of the kernel's prior that the centres do not span.

At x its variance is k(x, x) - k' K^-1 k, where K is the kernel among the centres and k
that between them and x. It is zero at a centre. With few rows and many features every
row is a centre, and most of the uncertainty about a new row lies here.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._basis.kernel_block import KernelBlock
from ..._model.rows import Inputs, Rows
from ..._onnx.basis import embedded, kernel_values, scaled
from ..._onnx.encoder import Encoded
from ..._onnx.graph import Tensor
from ..._support.arrays import Array, row_chunks, squared_distances
from ..._support.disclosure import microaggregated
from .term import LinearTerm, Model, centred, opposite_draws

#: Each row's variance is exact with any number. These give rows' correlations to within about
#: 0.2.
_FREQUENCIES = 16
#: The smallest eigenvalue of K that counts, and the most negative that is only rounding,
#: as shares of the largest.
_SMALLEST, _ROUNDING = 1e-12, 1e-8


@dataclass(frozen=True)
class NystromResidual(LinearTerm, kind="residual"):
    """Further columns for new rows, whose weights are drawn from their prior.

    They are random Fourier features (Rahimi and Recht, 2007), so that near rows move together
    and distant ones do not, scaled to give each row its variance exactly.
    """

    block: KernelBlock
    #: K^-1 = root root'.
    root: Array
    frequencies: Array
    #: (column, draw, output). Their mean is zero, so they move no linear predictor's.
    weights: Array
    #: The training rows' mean variance. The fit has taken that much as noise already, so it is
    #: taken off each row's.
    absorbed: float

    @classmethod
    def of(cls, block: KernelBlock, w: Array, rows: Rows) -> "NystromResidual | None":
        """Make the term from draws of the block's weights, as (draw, output, column).

        None unless the weights' prior stands for the kernel's covariance: the columns
        must be decorrelated, and the kernel definite on the centres.
        """
        if block.mixing is None or block.mixing.ndim == 1:
            return None
        among = block.kernel(block.centres, block.centres)
        values, axes = np.linalg.eigh(among)
        if max(-values[0], np.abs(among - among.T).max()) >= _ROUNDING * values[-1]:
            return None
        kept = values > _SMALLEST * values[-1]
        axes, roots = axes[:, kept], np.sqrt(values[kept])
        # Each output's sd, as a multiple of the kernel's, is what its weights have learnt.
        coordinates = w.reshape(-1, block.size) @ (block.mixing @ (axes * roots))
        amplitude = np.sqrt((coordinates**2).mean(axis=1).reshape(w.shape[:2]).mean(axis=0))
        rng = np.random.default_rng(0)
        weights = opposite_draws((2 * _FREQUENCIES, *w.shape[:2]), amplitude, rng)
        whole = cls(block, axes / roots, _frequencies(block.centres, rng), weights, 0.0)
        chunks = row_chunks(len(rows), block.size + block.centres.shape[1])
        total = sum(rows.weight[at] @ whole._variance(block.embed(rows.x[at])) for at in chunks)
        return replace(whole, absorbed=float(total / rows.weight.sum()))

    def on_draws(self, which: slice) -> Self:
        return replace(self, weights=centred(self.weights[:, which]))

    def at_posterior_mean(self) -> None:
        return None

    def for_sparse_fit(self, sparse: Model, rows: Inputs) -> Self:
        """Nearly the same term, from centres that are no training rows."""
        if not len(self.block.positions):  # They have been moved already.
            return self
        centres, none = microaggregated(self.block.centres), np.arange(0)
        values, axes = np.linalg.eigh(self.block.kernel(centres, centres))
        kept = values > _SMALLEST * values[-1]
        block = replace(self.block, centres=centres, positions=none, mean=none, mixing=None)
        return replace(self, block=block, root=axes[:, kept] / np.sqrt(values[kept]))

    def anonymised(self) -> Self:
        return replace(self, block=replace(self.block, positions=np.arange(0)))

    def columns_in_graph(self, rows: Encoded) -> Tensor:
        kernel = self.block.kernel
        z = embedded(kernel, scaled(self.block.scaling, rows.x))
        spanned = kernel_values(kernel, z, self.block.centres) @ self.root
        variance = kernel_values(kernel, z, None) - (spanned * spanned).sum() - self.absorbed
        sd = (variance.apply("Max", 0) / self.frequencies.shape[1]).apply("Sqrt")
        angles = z @ self.frequencies
        return sd * z.graph.joined([angles.cos(), angles.apply("Sin")])

    def columns(self, inputs: Inputs) -> Array:
        """The random Fourier features of a few rows, as (row, column)."""
        z = self.block.embed(inputs.x)
        angles = z @ self.frequencies
        features = np.hstack([np.cos(angles), np.sin(angles)])
        return np.sqrt(self._variance(z) / angles.shape[1])[:, None] * features

    def _variance(self, z: Array) -> Array:
        kernel = self.block.kernel
        spanned = ((kernel(z, self.block.centres) @ self.root) ** 2).sum(axis=1)
        return np.maximum(kernel.diagonal(z) - spanned - self.absorbed, 0)


def _frequencies(centres: Array, rng: np.random.Generator) -> Array:
    """Rows as far apart as neighbouring centres are all but independent."""
    squares = squared_distances(centres, centres)
    np.fill_diagonal(squares, np.inf)
    spacing = np.sqrt(np.median(squares.min(axis=1)))
    return rng.standard_normal((centres.shape[1], _FREQUENCIES)) * 3 / (spacing or 1)
