"""The block of linear() terms, whose coefficients are reported."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._support.arrays import Array
from .._support.outliers import are_outliers
from .blocks import Basis, Block, NormalPrior
from .layout import FeatureLayout, Role
from .rows import Inputs, Rows

#: The prior sd of the effect of one sd of a column, on the scale of the link.
PRIOR_SD = 2.5


@dataclass(frozen=True)
class LinearBlock(Block):
    """Some feature columns, less their `mean` and over their `unit`."""

    names: tuple[str, ...]
    positions: Array
    mean: Array
    unit: Array
    normal: NormalPrior
    #: Every level's column in these terms, references included, and the term of each.
    levels: Array
    level_terms: Array
    name = "linear"

    @classmethod
    def learn(cls, rows: Rows, layout: FeatureLayout, outputs: int) -> Self:
        positions = np.flatnonzero(layout.role == Role.LINEAR)
        mean, unit = np.array([mean_and_unit(*rows.known(j, layout)) for j in positions]).T
        size = len(positions) * outputs
        normal = NormalPrior(np.zeros(size), np.full(size, PRIOR_SD))
        levels = np.flatnonzero(layout.indicator & np.isin(layout.term, layout.term[positions]))
        names = tuple(layout.names[j] for j in positions)
        return cls(names, positions, mean, unit, normal, levels, layout.term[levels])

    @classmethod
    def of(cls, basis: Basis) -> "LinearBlock | None":
        return next((block for block in basis.blocks if isinstance(block, cls)), None)

    @property
    def labels(self) -> list[str]:
        return list(self.names)

    @property
    def prior(self) -> NormalPrior:
        return self.normal

    def columns(self, inputs: Inputs) -> Array:
        """A fit from before format 7 has no level for an unknown one. That is their mean."""
        columns = (inputs.x[:, self.positions] - self.mean) / self.unit
        for term in np.intersect1d(self.level_terms, np.flatnonzero(inputs.unknown.any(0))):
            levels = self.levels[self.level_terms == term]
            has_none = inputs.unknown[:, term] & ~inputs.x[:, levels].any(axis=1)
            columns[np.ix_(has_none, np.isin(self.positions, levels))] = 0
        return columns

    def rescaled(self, origin: float, unit: float) -> Self:
        return replace(self, normal=replace(self.normal, sd=unit * self.normal.sd))


def mean_and_unit(values: Array, weight: Array) -> tuple[float, float]:
    """The mean and sd, without outliers. Two values are 2 apart, however rare one is."""
    is_usual = ~are_outliers(values, weight)
    values, weight = values[is_usual], weight[is_usual]
    mean = float(np.average(values, weights=weight))
    if len(np.unique(values)) <= 2:
        return mean, float(np.ptp(values) / 2 or 1)
    return mean, float(np.sqrt(np.average((values - mean) ** 2, weights=weight)))
