"""Cutting the training rows into folds, and making the fit again without each."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._design.design import Design
from .._engines.registry import ENGINES
from .._prediction.predictor import Predictor
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.parallel import on_threads
from .model import FittedModel
from .sparsify import sparse_predictor
from .train import is_approximated, retrain

#: Up to so many independent observations, so many folds. Leaving out a larger share costs
#: little accuracy when the rows are many.
_FOLDS = ((2_000, 10), (20_000, 5), (np.inf, 3))
#: NumPy deals out fewer than 1e9 observations. Past this many, they go in bundles.
_MOST_DEALT = 10**8
_FEWEST_THREADED_CELLS = 2_500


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


@dataclass(frozen=True)
class Refit:
    """The fit, before any projection, made again without one fold."""

    predictor: Predictor
    #: As `FittedModel.vectors_kept`.
    vectors_kept: int | None


def refits(model: FittedModel, folds: Folds) -> list[Refit]:
    """One for each fold, made once for a model and all that are sparsified from it."""
    if (spec := model.spec) is None:
        raise RVMValueError("a file of format 1 does not keep the arguments of its fit.")

    takes_fractions = is_approximated(spec) or not ENGINES[spec.engine].needs_whole_counts

    def refit(number: int) -> Refit:
        again = retrain(spec, folds.training(model.design, number, rebalanced=takes_fractions))
        return Refit(again.predictor, again.vectors_kept)

    # By their folds, since a file's were cut by the release that wrote it.
    made: dict[str, list[Refit]] = model.cache.setdefault("refits", {})
    if (key := folds.key) not in made:
        made[key] = _for_each_fold(refit, model, folds)
    return made[key]


def fold_predictors(model: FittedModel, folds: Folds) -> list[Predictor]:
    """For each fold, what stands in for the model's predictor, projection included."""
    made, sparse = refits(model, folds), model.projected
    if sparse is None:
        return [each.predictor for each in made]

    def project(number: int) -> Predictor:
        rows = folds.training(model.design, number).rows
        full = made[number]
        return sparse_predictor(full.predictor, rows, sparse.size, full.vectors_kept)

    if (key := f"fold predictors {folds.key}") not in model.cache:
        model.cache[key] = _for_each_fold(project, model, folds)
    return list(model.cache[key])


def _for_each_fold(work: Callable[[int], Any], model: FittedModel, folds: Folds) -> list[Any]:
    is_small = model.design.rows.x.size < _FEWEST_THREADED_CELLS
    return on_threads(work, len(folds), model.bar_title("Validating"), is_small=is_small)
