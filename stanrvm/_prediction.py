"""Posterior predictions, a bounded number of rows at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import Array, row_chunks
from ._basis.basis import Basis
from ._design.columns import Table
from ._design.encoder import Encoder
from ._families import Bernoulli

#: From (row, draw) logits to a result with the rows as its first axis.
Reducer = Callable[[Array], Array]


@dataclass(frozen=True)
class Scores:
    """For each row, the posterior means of the event's probability and of its logit."""

    probability: Array
    link: Array

    @classmethod
    def of(cls, f: Array) -> "Scores":
        return cls(Bernoulli.inverse_link(f).mean(axis=1), f.mean(axis=1))


@dataclass(frozen=True)
class Predictor:
    """A basis and draws of its weights, one draw a row of `w`."""

    basis: Basis
    w: Array

    def link_draws(self, x: Array) -> Iterator[tuple[slice, Array]]:
        """Slices of the rows of `x`, each with its (row, draw) logits."""
        for rows in row_chunks(len(x), len(self.w) + self.basis.size):
            yield rows, self.basis(x[rows]) @ self.w.T

    def scores(self, x: Array) -> Scores:
        """The scores of encoded rows."""
        table = np.empty((2, len(x)))
        for rows, f in self.link_draws(x):
            part = Scores.of(f)
            table[:, rows] = part.probability, part.link
        return Scores(*table)

    def by_row(self, encoder: Encoder, data: Any, reduce: Reducer, *shape: int) -> Array:
        """`reduce`'s result, of this shape, for each row of a frame; NaN if incomplete."""
        table = Table.of(data)
        result = np.full((len(table.frame), *shape), np.nan)
        for positions, x in encoder.batches(table):
            for rows, f in self.link_draws(x):
                result[positions[rows]] = reduce(f)
        return result
