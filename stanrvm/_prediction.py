"""Posterior predictions, a bounded number of rows at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ._arrays import Array, row_chunks
from ._basis.basis import Basis
from ._basis.remainder import Remainder
from ._design.columns import Table
from ._design.encoder import Encoder
from ._families.family import Family, Noise
from ._families.regression import Regression
from ._features import Rows
from ._model import by_column, linear

#: From linear predictors, (row, draw) or (row, draw, class), to a result for each row.
Reducer = Callable[[Array], Array]


@dataclass(frozen=True)
class Scores:
    """What a posterior says of labelled rows."""

    #: The posterior means of the inverse link and of the linear predictor.
    mean: Array
    link: Array
    #: Of each row's own response: its log predictive density and, in regression, the
    #: chance that a new observation falls below it.
    log_density: Array
    below: Array

    @property
    def are_numeric(self) -> bool:
        """Whether they are a regression's. Classes have no order, so their `below` is NaN."""
        return not np.isnan(self.below).all()

    @classmethod
    def joined(cls, parts: list["Scores"]) -> "Scores":
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))


def average(values: Array, weights: Array | None = None) -> Array:
    """Over the draws, which are the second axis; `weights` are (row, draw)."""
    if weights is None:
        weights = np.full((1, values.shape[1]), 1 / values.shape[1])
    if values.ndim == 2:
        return np.einsum("...j,...j->...", weights, values)
    return (weights[:, None] @ values)[:, 0]


@dataclass(frozen=True)
class Predictor:
    """A basis, and draws of its weights, one draw a row of `w`, and of any noise."""

    basis: Basis
    family: Family
    w: Array
    noise: Noise

    @cached_property
    def _table(self) -> Array:
        return by_column(self.w, self.family)

    @cached_property
    def errors(self) -> Array:
        """A regression's error for each draw, at evenly spread quantiles.

        Every row gets the same ones, so that its interval never depends on its batch.
        """
        assert isinstance(self.family, Regression)
        levels = (np.random.default_rng(0).permutation(len(self.w)) + 0.5) / len(self.w)
        return self.noise["sigma"] * self.family.error_quantiles(levels, self.noise)

    def thinned(self, most: int) -> "Predictor":
        """On evenly spaced draws, `most` at most."""
        step = -(-len(self.w) // most)
        return replace(
            self, w=self.w[::step], noise={n: v[::step] for n, v in self.noise.items()}
        )

    def simulated(self, f: Array, rng: np.random.Generator) -> Array:
        """A new response, or its class's code, for each row and draw."""
        if isinstance(self.family, Regression):
            return f + self.noise["sigma"] * self.family.errors(f.shape, self.noise, rng)
        p, level = self.family.inverse_link(f), rng.random(f.shape[:2])
        if p.ndim == 2:
            return 1.0 * (level < p)
        return (level[..., None] > p[..., :-1].cumsum(axis=2)).sum(axis=2).astype(float)

    def link(self, x: Array) -> Array:
        """The linear predictors of a few encoded rows."""
        return linear(self.basis(x), self._table, self.family)

    def link_draws(self, x: Array) -> Iterator[tuple[slice, Array]]:
        """Slices of the rows of `x`, each with its linear predictors."""
        for rows in row_chunks(len(x), self._table[0].size + self.basis.size):
            yield rows, self.link(x[rows])

    def mean(self, f: Array) -> Array:
        return average(self.family.inverse_link(f))

    def log_density(self, y: Array, f: Array, weights: Array | None = None) -> Array:
        """Of each row's response, with the draws averaged under `weights`."""
        logs = self.family.log_density(y[:, None], f, self.noise)
        top = logs.max(axis=1)
        return top + np.log(np.maximum(average(np.exp(logs - top[:, None]), weights), 1e-300))

    def score(self, y: Array, f: Array, weights: Array | None = None) -> Scores:
        mean, below = average(self.family.inverse_link(f), weights), np.full(len(y), np.nan)
        if isinstance(self.family, Regression):
            below = average(1.0 * (f + self.errors < y[:, None]), weights)
        else:
            mean = np.minimum(mean, 1)
        return Scores(mean, average(f, weights), self.log_density(y, f, weights), below)

    def scores(self, rows: Rows) -> Scores:
        parts = self.link_draws(rows.x)
        return Scores.joined([self.score(rows.y[part], f) for part, f in parts])

    def by_row(self, encoder: Encoder, table: Table, reduce: Reducer, *shape: Any) -> Array:
        """`reduce`'s result, of this shape, for each row of a frame; NaN if incomplete."""
        result = np.full((len(table.frame), *shape), np.nan)
        for positions, x in encoder.batches(table):
            for rows, f in self.link_draws(x):
                result[positions[rows]] = reduce(f)
        return result

    def for_new_rows(self, fitted: "Predictor", rows: Rows) -> "Predictor":
        """With the doubt that `fitted`'s centres cannot express, given its training rows."""
        remainder = Remainder.of(fitted.basis, fitted._table.transpose(1, 2, 0), rows)
        if remainder is None:
            return self
        return _Widened(self.basis, self.family, self.w, self.noise, remainder)


@dataclass(frozen=True)
class _Widened(Predictor):
    remainder: Remainder

    @cached_property
    def _table(self) -> Array:
        return np.vstack([by_column(self.w, self.family), self.remainder.weights(len(self.w))])

    def link(self, x: Array) -> Array:
        phi = np.hstack([self.basis(x), self.remainder.columns(x)])
        return linear(phi, self._table, self.family)
