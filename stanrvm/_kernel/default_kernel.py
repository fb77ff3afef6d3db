"""The default kernel: interactions, plus a linear and a spline term for each feature.

    k(x, x') = amplitude^2 / (1 + sum_j relevance_j^2 (b_j - b'_j)^2) + sum_j scale_j^2 b_j b'_j

b holds the scaled features, then columns derived from them. The first sum is the interaction
part, a rational quadratic kernel: a mixture of RBF kernels over all widths. The second is the
additive part.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._support.arrays import Array, squared_distances
from .derived import Combinations, Derived, LocalKernel, StepFunction


def mixture(a: Array, b: Array) -> Array:
    """1 / (1 + d^2), the mean of exp(-t d^2) over an exponential t."""
    squares = squared_distances(a, b)
    squares += 1
    return np.reciprocal(squares, out=squares)


@dataclass(frozen=True)
class DefaultKernel:
    """The kernel above. It acts on rows that `embed` has prepared."""

    amplitude: float
    #: One of each for every column of b; 0 where it has no place in that part.
    relevance: Array
    scales: Array
    derived: tuple[Derived, ...]

    @property
    def is_definite(self) -> bool:
        return True

    @cached_property
    def _starts(self) -> Array:
        """Where each derived part begins in b, and then where b ends."""
        ends = np.cumsum([0, *(part.size for part in self.derived)])
        return ends + len(self.scales) - ends[-1]

    def expanded(self, z: Array, wanted: Array) -> Array:
        """The `wanted` columns of b. No other spline is evaluated."""
        b, starts = np.empty((len(z), len(self.scales)), order="F"), self._starts
        b[:, : starts[0]] = z
        is_needed = np.zeros(1 + len(self.derived), bool)
        is_needed[np.searchsorted(starts, wanted, side="right")] = True
        for part, start, needed in zip(self.derived, starts, is_needed[1:], strict=False):
            if needed or isinstance(part, Combinations):
                b[:, start : start + part.size] = part(b)
        return b[:, wanted]

    @cached_property
    def embedding(self) -> tuple[Array, Array, int]:
        """The columns of b in each part, their multipliers, and the interaction part's size."""
        interaction, additive = np.flatnonzero(self.relevance), np.flatnonzero(self.scales)
        multipliers = np.r_[self.relevance[interaction], self.scales[additive]]
        return np.r_[interaction, additive], multipliers, len(interaction)

    def embed(self, z: Array) -> Array:
        columns, multipliers, _ = self.embedding
        return self.expanded(z, columns) * multipliers

    def parts(self, embedded: Array) -> tuple[Array, Array]:
        """What the interaction part sees of some rows, and what the additive part does."""
        return embedded[:, : self.embedding[2]], embedded[:, self.embedding[2] :]

    def __call__(self, a: Array, b: Array) -> Array:
        (interaction_a, additive_a), (interaction_b, additive_b) = self.parts(a), self.parts(b)
        values = mixture(interaction_a, interaction_b)
        values *= self.amplitude**2
        values += additive_a @ additive_b.T
        return values

    def diagonal(self, a: Array) -> Array:
        additive = self.parts(a)[1]
        return self.amplitude**2 + np.einsum("ij,ij->i", additive, additive)

    def scaled_parts(self) -> list[tuple[Derived, float]]:
        """Each derived part, with the scale of its first column."""
        return list(zip(self.derived, self.scales[self._starts[:-1]], strict=True))

    def with_part(self, part: Derived, scales: Array) -> "DefaultKernel":
        """The same kernel, with more columns at the end of b for its additive part."""
        relevance = np.pad(self.relevance, (0, part.size))
        scales = np.r_[self.scales, scales]
        return DefaultKernel(self.amplitude, relevance, scales, (*self.derived, part))

    def without(self, columns: Array) -> "DefaultKernel":
        """The same kernel, with these columns of b left out of the additive part."""
        scales = self.scales.copy()
        scales[columns] = 0
        return replace(self, scales=scales)

    def describe(self) -> str:
        is_local = any(isinstance(part, LocalKernel) for part in self.derived)
        return f"RBF mixture + additive terms{' + local kernel' * is_local} (by evidence)"

    def hyperparameters(self) -> dict[str, Array]:
        """The learnt hyperparameters, by scaled feature.

        A derived column's go to the features that it is made from.
        """
        linear = self.scales**2
        spline = np.zeros(len(self.scales))
        relevance = self.relevance**2
        for part, start in zip(self.derived[::-1], self._starts[-2::-1], strict=True):
            span = slice(start, start + part.size)
            if isinstance(part, Combinations):
                # Only the shares are meant: components of near copies have huge axes.
                shares = part.axes**2 / (part.axes**2).sum(axis=0)
                for total in (linear, relevance, spline):
                    total[part.columns] += shares @ total[span]
            elif not isinstance(part, LocalKernel):
                variance = part.variance if isinstance(part, StepFunction) else 1
                spline[part.column] += variance * linear[start]
                relevance[part.column] += variance * relevance[start]
        features = slice(self._starts[0])
        squares = relevance[features]
        # The width is infinite for a feature that is only additive.
        with np.errstate(divide="ignore"):
            width = 1 / np.sqrt(squares)
        interaction = self.amplitude**2 * 2 * squares / (1 + 2 * squares.sum())
        return {
            "strength": np.sqrt(interaction + linear[features] + spline[features]),
            "width": width,
            "line": np.sqrt(linear[features]),
            "curve": np.sqrt(spline[features]),
        }
