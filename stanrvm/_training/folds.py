"""Cutting the training rows into folds for cross-validation."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._design.design import Design
from .._support.arrays import Array

#: Up to so many independent observations, so many folds. Leaving out a larger share costs
#: little accuracy when the rows are many.
_FOLDS = ((500, 10), (20_000, 5), (np.inf, 3))
#: NumPy deals out fewer than 1e9 observations. Past this many, they go in bundles.
_MOST_DEALT = 10**8


@dataclass(frozen=True)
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
        """Stratified by class. The seed is fixed, so that they depend on the data alone."""
        units, rng = design.units, np.random.default_rng(0)
        if (factor := design.outer_factor) is not None:
            group = design.rows.groups[:, factor]
            size = next(k for most, k in _FOLDS if units.count.sum() <= most)
            fold = by_groups(group, design.strata, design.rows.weight, size, rng)
            order = np.argsort(fold, kind="stable")
            return cls(order, fold[order], design.rows.weight[order])
        count = np.minimum(units.count, max(_MOST_DEALT // len(units.count), 1))
        size = min(next(k for most, k in _FOLDS if count.sum() <= most), count.sum())
        held, dealt = np.zeros((size, len(count)), np.int64), 0
        for stratum in np.unique(units.stratum):
            own = units.stratum == stratum
            left = count[own]
            total = int(left.sum())
            for turn in range(size):
                drawn = rng.multivariate_hypergeometric(left, -((turn - total) // size))
                held[(dealt + turn) % size, own], left = drawn, left - drawn
            dealt += total
        distinct, first = design.rows.merged(design.encoder.layout)
        shares = (held / count)[:, units.of_row[first]]
        fold, at = np.nonzero(shares)
        return cls(first[at], fold, distinct.weight[at] * shares[fold, at])

    def __len__(self) -> int:
        return int(self.fold.max()) + 1

    @property
    def key(self) -> str:
        return hashlib.sha256(np.r_[self.position, self.fold, self.weight]).hexdigest()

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
        own = slice(None) if number is None else self.fold == number
        return design.take(self.position[own], self.weight[own])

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


def by_groups(
    group: Array, strata: Array, weight: Array, folds: int, rng: np.random.Generator
) -> Array:
    """Each row's fold. Groups are dealt to and fro, the richest in the rare class first."""
    group = np.unique(group, return_inverse=True)[1]
    rare = np.bincount(group, weight * (strata == np.bincount(strata, weight).argmin()))
    order = np.lexsort((rng.random(len(rare)), -np.bincount(group, weight), -rare))
    turn = np.argsort(order) % (2 * folds)
    return np.minimum(turn, 2 * folds - 1 - turn)[group]
