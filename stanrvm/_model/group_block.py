"""The group terms. They have no column of Phi: their effects b are a sparse part."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from .._families.auxiliary import Auxiliary
from .._support.arrays import Array
from .blocks import Basis, Block, NormalPrior
from .groups import Groups
from .layout import FeatureLayout, GroupTerm
from .rows import Inputs, Rows


@dataclass(frozen=True)
class GroupBlock(Block):
    terms: tuple[GroupTerm, ...]
    #: For each term: the sorted codes of the groups that have an effect, and the mean of its
    #: sd's exponential prior.
    codes: tuple[Array, ...]
    typical_sd: Array
    name = "groups"

    @classmethod
    def learn(cls, rows: Rows, layout: FeatureLayout) -> Self:
        """A priori, each term moves the linear predictor by about 1."""
        codes = tuple(np.unique(rows.groups[:, term.factor]) for term in layout.groups)
        block = cls(layout.groups, codes, np.ones(len(codes)))
        sizes = np.sqrt(np.average(block.values(rows) ** 2, axis=0, weights=rows.weight))
        return replace(block, typical_sd=1 / np.where(sizes > 0, sizes, 1))

    @classmethod
    def of(cls, basis: Basis) -> "GroupBlock | None":
        return next((block for block in basis.blocks if isinstance(block, cls)), None)

    @property
    def labels(self) -> list[str]:
        return []

    @property
    def prior(self) -> NormalPrior:
        return NormalPrior(np.empty(0), np.empty(0))

    @cached_property
    def starts(self) -> Array:
        return np.cumsum([0, *map(len, self.codes)])

    @property
    def sds(self) -> tuple[Auxiliary, ...]:
        return tuple(
            Auxiliary(term.sd_name, shape=1, rate=1 / typical, start=typical / 2)
            for term, typical in zip(self.terms, self.typical_sd, strict=True)
        )

    def columns(self, inputs: Inputs) -> Array:
        return np.empty((len(inputs), 0))

    def values(self, inputs: Inputs) -> Array:
        """(row, term): what the row's effect is multiplied by."""
        ones = np.ones(len(inputs))
        return np.column_stack(
            [ones if term.column is None else inputs.x[:, term.column] for term in self.terms]
        )

    def effects(self, inputs: Inputs) -> Array:
        """(row, term): the position in b of the row's effect; -1 for a new group."""
        found = []
        for term, codes, start in zip(self.terms, self.codes, self.starts, strict=False):
            own = inputs.groups[:, term.factor]
            at = np.minimum(np.searchsorted(codes, own), len(codes) - 1)
            found.append(np.where(codes[at] == own, start + at, -1))
        return np.column_stack(found)

    def groups(self, rows: Rows) -> Groups:
        return Groups(self.effects(rows), self.values(rows), self.starts, self.sds)

    def rescaled(self, origin: float, unit: float) -> Self:
        return replace(self, typical_sd=unit * self.typical_sd)


def group_sds(basis: Basis) -> tuple[Auxiliary, ...]:
    return block.sds if (block := GroupBlock.of(basis)) else ()
