"""The training rows as the kernel and the basis are chosen from them."""

from dataclasses import dataclass, replace

from .._families.family import Family
from .._support.arrays import Array
from .blocks import Basis, Block, Intercept
from .group_block import GroupBlock
from .layout import FeatureLayout, Role
from .linear_block import LinearBlock
from .problem import Problem
from .rows import Rows


@dataclass(frozen=True)
class TrainingSet:
    """Distinct rows, each weighted by its number of copies, in an order set by their values."""

    rows: Rows
    layout: FeatureLayout
    family: Family
    #: For each row, the position of its first copy among the user's training rows.
    positions: Array

    @classmethod
    def of(cls, rows: Rows, layout: FeatureLayout, family: Family) -> "TrainingSet":
        distinct, first = rows.merged(layout)
        return cls(distinct, layout, family, first)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Array) -> "TrainingSet":
        return replace(
            self, rows=self.rows.take(positions), positions=self.positions[positions]
        )

    @property
    def share(self) -> Array:
        """Each row's share of the total weight."""
        return self.rows.weight / self.rows.weight.sum()

    @property
    def strata(self) -> Array:
        return self.family.strata(self.rows.y)

    def fixed_blocks(self) -> tuple[Block, ...]:
        """The blocks with a fixed prior, scaled to these rows. A new kind of term goes here."""
        blocks: list[Block] = [Intercept.centred(self.rows, self.family)]
        if (self.layout.role == Role.LINEAR).any():
            blocks.append(LinearBlock.learn(self.rows, self.layout, self.family.outputs))
        if self.layout.groups:
            blocks.append(GroupBlock.learn(self.rows, self.layout))
        return tuple(blocks)

    def fixed_problem(self) -> Problem:
        """The model with those blocks alone."""
        return Basis(self.fixed_blocks()).problem(self.rows, self.family)
