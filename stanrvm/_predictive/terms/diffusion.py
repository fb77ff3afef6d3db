"""How the additive terms wander on, past the training range of their column.

A random walk's variance grows with the distance past the data, and a spline's with its cube. A
finite basis has neither. These columns put them back, at the rates that the kernel has learnt.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ..._kernel.default_kernel import DefaultKernel
from ..._kernel.derived import ByLevel, PiecewiseLinear, Spline
from ..._kernel.scaling import Scaling
from ..._model.rows import Inputs
from ..._onnx.basis import scaled
from ..._onnx.encoder import Encoded
from ..._onnx.graph import Tensor
from ..._support.arrays import Array
from .term import LinearTerm, Model, centred, opposite_draws

#: To bound the size of a wide table's fit, only this many terms count: those that wander most.
_MOST_TERMS = 12
#: A smooth curve tends to go on bending the same way, which takes it further from its tangent
#: than a slope that wanders at random. Without this factor on a spline's sd, 90% intervals
#: cover 87% of the curves in benchmarks/intervals.py, and 56% of the cubic.
_STEADY_BEND = 2.2
#: In `level`, for a column that serves every row.
EVERY_ROW = -1


@dataclass(frozen=True)
class Diffusion(LinearTerm, kind="diffusion"):
    """Each column is a power of how far a scaled feature lies below `low` or above `high`."""

    scaling: Scaling
    source: Array
    low: Array
    high: Array
    power: Array
    #: The scaled feature, a level's centred indicator, by which each column is multiplied.
    level: Array
    #: (column, draw, output), from their prior. Their mean is 0.
    weights: Array
    #: Past this many sds of a feature, which is more than its range, no column grows faster
    #: than a straight line. Through a log link, its spread would raise the mean faster too.
    straight_from: ClassVar[float] = 5.0

    @classmethod
    def of(
        cls, scaling: Scaling, kernel: DefaultKernel, model: Model, unit: float
    ) -> Self | None:
        """Draw the term. `unit` is that of the kernel, in the linear predictor."""
        terms, draws, outputs = [], model.draws, model.family.outputs
        for part, scale in kernel.scaled_parts():
            curve = part.curve if isinstance(part, ByLevel) else part
            if isinstance(curve, Spline | PiecewiseLinear) and curve.column < len(
                scaling.columns
            ):
                factor, power = curve.diffusion
                levels = part.levels if isinstance(part, ByLevel) else [EVERY_ROW]
                sd = unit * scale * np.sqrt(factor) * (_STEADY_BEND if power > 1 else 1)
                terms.append([(sd, curve.column, *curve.ends, power / 2, k) for k in levels])
        strongest = sorted(terms, key=lambda term: -term[0][0])[:_MOST_TERMS]
        if not (columns := [column for term in strongest for column in term if column[0]]):
            return None
        sd, source, low, high, power, level = np.array(columns).T
        rng = np.random.default_rng(3)
        weights = opposite_draws((len(sd), draws, outputs), sd[:, None, None], rng)
        source, level = source.astype(np.intp), level.astype(np.intp)
        return cls(scaling, source, low, high, power, level, weights)

    @property
    def _powers(self) -> tuple[Array, Array]:
        """Each column's power, as its part up to 1 and the rest."""
        return np.minimum(self.power, 1), np.maximum(self.power - 1, 0)

    def columns(self, inputs: Inputs) -> Array:
        z = self.scaling(inputs.x)
        values = z[:, self.source]
        distance = np.maximum(np.maximum(self.low - values, values - self.high), 0)
        rows = np.flatnonzero(distance.any(axis=1))
        beyond, (straight, curved) = distance[rows], self._powers
        powers = beyond**straight * np.minimum(beyond, self.straight_from) ** curved
        distance[rows] = np.where(beyond > 0, powers, 0)
        return distance * np.where(self.level == EVERY_ROW, 1, z[:, self.level])

    def columns_in_graph(self, rows: Encoded) -> Tensor:
        z = scaled(self.scaling, rows.x)
        values = z.take(self.source)
        distance = (self.low - values).apply("Max", values - self.high).apply("Max", 0)
        near, (straight, curved) = distance.apply("Min", self.straight_from), self._powers
        powers = distance.where(distance.apply("Pow", straight) * near.apply("Pow", curved), 0)
        is_shared = self.level == EVERY_ROW
        return powers * (z.take(np.maximum(self.level, 0)) * ~is_shared + is_shared)

    def on_draws(self, which: slice) -> Self:
        return replace(self, weights=centred(self.weights[:, which]))

    def at_posterior_mean(self) -> Self | None:
        return None
