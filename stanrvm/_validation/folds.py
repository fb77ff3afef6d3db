"""Cutting the training rows into folds, stratified by class, for every cross-validation."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .._design.design import Design
from .._design.horizon import HorizonDesign, censoring_weights
from .._support.arrays import Array

#: Up to so many independent observations, so many folds. Leaving out a larger share costs
#: little accuracy when the rows are many.
_FOLDS = ((500, 10), (4_000, 5), (np.inf, 3))
#: NumPy deals out fewer than 1e9 observations. Past this many, they go in bundles.
_MOST_DEALT = 10**8


#: For each fold of a repeat, the positions of the rows to fit and of those to score.
Splits = list[tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class Folds:
    """An entry for each distinct training row and each fold that holds any of it.

    Copies of a row stay in one fold. Separate observations of it are dealt out one by one.
    With group terms, each row has an entry, and a group stays in one fold.
    """

    #: The row's position in training, the fold's number, and the row's weight in that fold.
    position: Array
    fold: Array
    weight: Array

    @classmethod
    def of(cls, design: Design) -> "Folds":
        """Cut a fit's own folds. The seed is fixed, so that they depend on the data alone."""
        if isinstance(design, HorizonDesign):
            return cls.of(design.lifetimes)._at_horizon(design)
        units, rng = design.units, np.random.default_rng(0)
        count = np.minimum(units.count, max(_MOST_DEALT // len(units.count), 1))
        size = min(next(k for most, k in _FOLDS if count.sum() <= most), count.sum())
        if design.outer_factor is not None:
            return cls.of_whole_rows(design, size, rng)
        held = _dealt(count, units.stratum, size, rng)
        distinct, first = design.rows.merged(design.encoder.layout)
        shares = (held / count)[:, units.of_row[first]]
        fold, at = np.nonzero(shares)
        return cls(first[at], fold, distinct.weight[at] * shares[fold, at])

    @classmethod
    def of_whole_rows(
        cls, design: Design, size: int, rng: np.random.Generator, groups: Array | None = None
    ) -> "Folds":
        """Cut up to `size` folds that split no row's weight, and no group.

        The groups are by default those of the design's outer factor.
        """
        if groups is None and design.outer_factor is not None:
            groups = design.rows.groups[:, design.outer_factor]
        if groups is not None:
            fold = _by_groups(groups, design.strata, design.rows.weight, size, rng)
        else:
            units, rows = design.units, np.arange(len(design.rows))
            unit = np.where(units.count[units.of_row] > 1, len(rows) + rows, units.of_row)
            _, first, unit = np.unique(unit, return_index=True, return_inverse=True)
            strata = units.stratum[units.of_row[first]]
            fold = _dealt(np.ones(len(first), np.int64), strata, size, rng).argmax(axis=0)[unit]
        order = np.argsort(fold, kind="stable")
        return cls(order, fold[order], design.rows.weight[order])

    def _at_horizon(self, design: HorizonDesign) -> "Folds":
        """The lifetimes' folds, with the entries whose class is known, and their weights."""
        lifetimes = design.lifetimes
        factor = censoring_weights(lifetimes.population, design.time)
        weight = self.held_out(lifetimes).population.weight * factor[self.position]
        position = np.cumsum(factor > 0)[self.position] - 1
        return Folds(position[weight > 0], self.fold[weight > 0], weight[weight > 0])

    def __len__(self) -> int:
        return int(self.fold.max()) + 1

    @cached_property
    def _key(self) -> bytes:
        return hashlib.sha256(np.r_[self.position, self.fold, self.weight]).digest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Folds) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def splits(self) -> Splits:
        """For folds of whole rows: the positions of the rows outside each, and in it."""
        in_fold = self.fold == np.arange(len(self))[:, None]
        return [(np.sort(self.position[~held]), self.position[held]) for held in in_fold]

    def by_row(self, design: Design) -> tuple[Array, Array, Array]:
        """Each training row with each entry that holds it, and its share of that entry."""
        if design.outer_factor is not None:
            return self.position, np.arange(len(self.position)), np.ones(len(self.position))
        distinct, weight = design.rows.distinct_ids(design.encoder.layout), design.rows.weight
        rows = pd.DataFrame({"id": distinct}).reset_index(names="row")
        entries = pd.DataFrame({"id": distinct[self.position]}).reset_index(names="entry")
        row, entry = rows.merge(entries)[["row", "entry"]].to_numpy().T
        return row, entry, weight[row] / np.bincount(distinct, weight)[distinct[row]]

    def held_out(self, design: Design, number: int | None = None) -> Design:
        """The rows in one fold; by default those in every fold, in turn."""
        entries = slice(None) if number is None else self.fold == number
        return design.take(self.position[entries], self.weight[entries])

    def training(self, design: Design, number: int, *, rebalanced: bool = True) -> Design:
        """The rows in the other folds, weighted so that each class has its share of the whole.

        Otherwise a fold with one event more is scored by a fit with one event fewer, and the
        pooled ranking comes out worse than chance.
        """
        weight: Array = np.bincount(self.position, self.weight * (self.fold != number))
        at, weight = np.flatnonzero(weight), weight[weight > 0]
        if rebalanced and design.family.has_classes:
            strata = design.strata[at]
            wanted = np.bincount(design.strata, design.rows.weight) * (1 - 1 / len(self))
            weight = weight * wanted[strata] / np.bincount(strata, weight)[strata]
        return design.take(at, weight)


def _dealt(count: Array, strata: Array, size: int, rng: np.random.Generator) -> Array:
    """Deal out each unit's `count` observations evenly within each stratum, as (fold, unit)."""
    held, dealt = np.zeros((size, len(count)), np.int64), 0
    for stratum in np.unique(strata):
        is_in = strata == stratum
        left = count[is_in]
        total = int(left.sum())
        for turn in range(size):
            drawn = rng.multivariate_hypergeometric(left, -((turn - total) // size))
            held[(dealt + turn) % size, is_in], left = drawn, left - drawn
        dealt += total
    return held


def _by_groups(
    group: Array, strata: Array, weight: Array, folds: int, rng: np.random.Generator
) -> Array:
    """Each row's fold. Groups are dealt to and fro, the richest in the rare class first."""
    group = np.unique(group, return_inverse=True)[1]
    rare = np.bincount(group, weight * (strata == np.bincount(strata, weight).argmin()))
    order = np.lexsort((rng.random(len(rare)), -np.bincount(group, weight), -rare))
    turn = np.argsort(order) % (2 * folds)
    return np.minimum(turn, 2 * folds - 1 - turn)[group]
