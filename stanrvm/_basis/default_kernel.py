"""The default kernel: interactions, plus a line and a curve for each feature.

    k(x, x') = amplitude^2 / (1 + sum_j relevance_j^2 (z_j - z'_j)^2) + b(z) . b(z')

The first part is a mixture of RBF kernels over all widths. In the second, b holds
each scaled feature z_j and a few bumps along it, each group with a scale of its own.
"""

from dataclasses import dataclass

import numpy as np

from .._support.arrays import Array, squared_distances, weighted_quantiles

_KNOTS = 4


def mixture(a: Array, b: Array) -> Array:
    """1 / (1 + d^2), the mean of exp(-t d^2) over an exponential t."""
    squares = squared_distances(a, b)
    squares += 1
    return np.reciprocal(squares, out=squares)


def _bumps(values: Array, knots: Array) -> Array:
    return np.exp(-0.5 * (values[:, None] - knots) ** 2)


@dataclass(frozen=True)
class Curve:
    """RBF bumps along one feature: decorrelated, centred, with total variance 1."""

    column: int
    knots: Array
    mean: Array
    mixing: Array

    @classmethod
    def learn(cls, column: int, values: Array, share: Array) -> "Curve":
        knots = np.unique(weighted_quantiles(values, share, (np.arange(_KNOTS) + 0.5) / _KNOTS))
        strengths, axes = np.linalg.eigh(_bumps(knots, knots))
        mixing = axes / np.sqrt(strengths + 1e-3)
        bumps = _bumps(values, knots)
        mean = share @ bumps
        variance = (share @ ((bumps - mean) @ mixing) ** 2).sum()
        return cls(column, knots, mean, mixing / np.sqrt(max(variance, 1e-6)))

    def __call__(self, z: Array) -> Array:
        return (_bumps(z[:, self.column], self.knots) - self.mean) @ self.mixing


@dataclass(frozen=True)
class DefaultKernel:
    """The kernel above. It acts on rows that `embed` has prepared."""

    amplitude: float
    #: One for each scaled column.
    relevance: Array
    curves: tuple[Curve, ...]
    #: One for each column of b: the scaled columns, then each curve's bumps.
    scales: Array

    @property
    def is_definite(self) -> bool:
        return True

    def embed(self, z: Array) -> Array:
        return np.hstack([z * self.relevance, additive(z, self.curves) * self.scales])

    def __call__(self, a: Array, b: Array) -> Array:
        d = len(self.relevance)
        joint = self.amplitude**2 * mixture(a[:, :d], b[:, :d])
        return joint + a[:, d:] @ b[:, d:].T

    def diagonal(self, a: Array) -> Array:
        rest = a[:, len(self.relevance) :]
        return self.amplitude**2 + np.einsum("ij,ij->i", rest, rest)

    def describe(self) -> str:
        return "RBF mixture + feature curves (by evidence)"

    def hyperparameters(self) -> dict[str, Array]:
        d = len(self.relevance)
        curve, start = np.zeros(d), d
        for each in self.curves:
            curve[each.column] = self.scales[start]
            start += len(each.knots)
        line, spans = self.scales[:d], 2 * self.relevance**2
        joint = self.amplitude**2 * spans / (1 + spans.sum())
        strength = np.sqrt(joint + line**2 + curve**2)
        return {"strength": strength, "width": 1 / self.relevance, "line": line, "curve": curve}


def additive(z: Array, curves: tuple[Curve, ...]) -> Array:
    """b(z) before its scales."""
    return np.hstack([z, *(curve(z) for curve in curves)])
