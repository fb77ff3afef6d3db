"""The part of the kernel's prior that a basis's centres cannot express.

At x its variance is k(x, x) - k' K^-1 k, where K is the kernel among the centres and k
that between them and x. It is zero at a centre. With few rows and many features every
row is a centre, and most of the doubt about a new row lies here.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._arrays import Array, row_chunks, squared_distances
from .._features import Rows
from .basis import Basis

_WAVES = 16
#: The smallest eigenvalue of K that counts, and the most negative that is only rounding,
#: as shares of the largest.
_SMALLEST, _ROUNDING = 1e-12, 1e-8


@dataclass(frozen=True)
class Remainder:
    """Further columns, whose weights are independent standard normals.

    They are random waves (Rahimi and Recht, 2007), so that near rows move together and
    distant ones do not, scaled to give each row its variance exactly.
    """

    basis: Basis
    #: K^-1 = root root'.
    root: Array
    frequencies: Array
    #: For each output, the sd of the function as a multiple of the kernel's.
    amplitude: Array
    #: The training rows' mean variance. The fit has taken that much as noise already.
    absorbed: float = 0.0

    @classmethod
    def of(cls, basis: Basis, w: Array, rows: Rows) -> "Remainder | None":
        """From draws of the weights, as (draw, output, column).

        None unless the weights' prior stands for the kernel's covariance: the columns
        must be decorrelated, and the kernel definite on the centres.
        """
        if basis.mixing is None or basis.mixing.ndim == 1:
            return None
        among = basis.kernel(basis.centres, basis.centres)
        strengths, axes = np.linalg.eigh(among)
        flaw = max(-strengths[0], np.abs(among - among.T).max())
        if flaw >= _ROUNDING * strengths[-1]:
            return None
        kept = strengths > _SMALLEST * strengths[-1]
        axes, roots = axes[:, kept], np.sqrt(strengths[kept])
        coordinates = basis.coefficients(w.reshape(-1, w.shape[2])) @ (axes * roots)
        squares = (coordinates**2).mean(axis=1).reshape(w.shape[:2])
        whole = cls(basis, axes / roots, _frequencies(basis.centres), squares.mean(0) ** 0.5)
        parts = row_chunks(len(rows), basis.size + basis.centres.shape[1])
        total = sum(rows.weight[at] @ whole._variance(basis.embed(rows.x[at])) for at in parts)
        return replace(whole, absorbed=float(total / rows.weight.sum()))

    def columns(self, x: Array) -> Array:
        """For a few encoded rows."""
        z = self.basis.embed(x)
        angles = z @ self.frequencies
        waves = np.hstack([np.cos(angles), np.sin(angles)])
        return np.sqrt(self._variance(z) / _WAVES)[:, None] * waves

    def weights(self, draws: int) -> Array:
        """(column, draw, output). Their mean is zero, so they move no linear predictor's."""
        normal = _stream(0).standard_normal((2 * _WAVES, draws, len(self.amplitude)))
        return (normal - normal.mean(axis=1, keepdims=True)) * self.amplitude

    def _variance(self, z: Array) -> Array:
        kernel = self.basis.kernel
        expressed = ((kernel(z, self.basis.centres) @ self.root) ** 2).sum(axis=1)
        return np.maximum(kernel.diagonal(z) - expressed - self.absorbed, 0)


def _frequencies(centres: Array) -> Array:
    """Rows as far apart as neighbouring centres are all but independent."""
    squares = squared_distances(centres, centres)
    np.fill_diagonal(squares, np.inf)
    spacing = np.sqrt(np.median(squares.min(axis=1)))
    return _stream(1).standard_normal((centres.shape[1], _WAVES)) * 3 / (spacing or 1)


def _stream(seed: int) -> np.random.RandomState:
    """NumPy never changes this generator's numbers, on which a saved fit's output rests."""
    return np.random.RandomState(seed)
