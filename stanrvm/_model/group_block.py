"""The group terms. They have no column of Phi: their effects b are a sparse part."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise
from typing import Self

import numpy as np

from .._families.auxiliary import Auxiliary
from .._support.arrays import Array, weighted_quantiles
from .._support.disclosure import off_single_rows
from .blocks import Basis, Block, NormalPrior
from .correlations import Correlated, by_group
from .groups import Groups
from .layout import FeatureLayout, GroupTerm
from .posterior import Draws
from .rows import Inputs, Rows

#: The quantile at which a column's values are taken to start. An outlier does not move it.
_BASELINE = 0.05


@dataclass(frozen=True)
class GroupBlock(Block):
    terms: tuple[GroupTerm, ...]
    #: For each term: the sorted codes of the groups that have an effect, and the mean of its
    #: sd's exponential prior.
    codes: tuple[Array, ...]
    typical_sd: Array
    #: What each slope's column is measured from. Beside an intercept that it is correlated
    #: with, that is where its values start, as a series' baseline does. So the priors do not
    #: depend on the column's own origin.
    origin: Array
    name = "groups"

    @classmethod
    def learn(cls, rows: Rows, layout: FeatureLayout) -> Self:
        """A priori, each term moves the linear predictor by about 1."""
        codes = tuple(np.unique(rows.groups[:, term.factor]) for term in layout.groups)
        block = cls(layout.groups, codes, np.ones(len(codes)), np.zeros(len(codes)))
        origin, values = np.zeros(len(codes)), block.values(rows)
        for joined in block.correlated:
            if block.terms[joined.start].column is None:
                for k in range(joined.start + 1, joined.start + joined.size):
                    start = weighted_quantiles(values[:, k], rows.weight, _BASELINE)
                    origin[k] = off_single_rows(start, values[:, k])
        block = replace(block, origin=origin)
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

    @cached_property
    def correlated(self) -> tuple[Correlated, ...]:
        starts = [k for k, term in enumerate(self.terms) if not term.is_joined]
        runs = [(k, self.terms[k:end]) for k, end in pairwise([*starts, len(self.terms)])]
        return tuple(
            Correlated(
                start,
                tuple(term.sd_name for term in terms),
                tuple(a.correlation_name(b) for a, b in combinations(terms, 2)),
            )
            for start, terms in runs
            if len(terms) > 1
        )

    @property
    def parameter_names(self) -> list[str]:
        """The sds, then the correlations."""
        correlations = (name for joined in self.correlated for name in joined.names)
        return [*(term.sd_name for term in self.terms), *correlations]

    def shift(self, joined: Correlated) -> Array:
        """The matrix that takes a group's effects to the user's origin."""
        return np.eye(joined.size) - np.outer(np.eye(joined.size)[0], self.origin[joined.terms])

    def at_users_origin(self, draws: Draws) -> Draws:
        """The same draws, with each intercept's effects, sd and correlations for where its
        slopes' columns are 0, as lme4 reports them.
        """
        b, scalars = draws.b.copy(), dict(draws.scalars)
        for joined in self.correlated:
            shift, effects = self.shift(joined), by_group(b, self.starts, joined)
            effects[:] = shift @ effects
            scalars |= joined.scalars(shift @ joined.covariance(scalars) @ shift.T)
        return replace(draws, scalars=scalars, b=b)

    def columns(self, inputs: Inputs) -> Array:
        return np.empty((len(inputs), 0))

    def values(self, inputs: Inputs) -> Array:
        """What each row's effect is multiplied by, as (row, term)."""
        ones = np.ones(len(inputs))
        by_term = [
            ones if term.column is None else inputs.x[:, term.column] for term in self.terms
        ]
        return np.column_stack(by_term) - self.origin

    def effects(self, inputs: Inputs) -> Array:
        """The position in b of each row's effect, as (row, term); -1 for a new group."""
        found = []
        for term, codes, start in zip(self.terms, self.codes, self.starts, strict=False):
            row_codes = inputs.groups[:, term.factor]
            at = np.minimum(np.searchsorted(codes, row_codes), len(codes) - 1)
            found.append(np.where(codes[at] == row_codes, start + at, -1))
        return np.column_stack(found)

    def groups(self, rows: Rows) -> Groups:
        return Groups(
            self.effects(rows), self.values(rows), self.starts, self.sds, self.correlated
        )

    def rescaled(self, origin: float, unit: float) -> Self:
        return replace(self, typical_sd=unit * self.typical_sd)


def group_sds(basis: Basis) -> tuple[Auxiliary, ...]:
    return block.sds if (block := GroupBlock.of(basis)) else ()


def group_parameter_names(basis: Basis) -> list[str]:
    return block.parameter_names if (block := GroupBlock.of(basis)) else []
