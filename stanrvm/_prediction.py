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


def link_draws(basis: Basis, w: Array, x: Array) -> Iterator[tuple[slice, Array]]:
    """Slices of the rows of `x`, each with its logits. `w` has one draw a row."""
    for rows in row_chunks(len(x), len(w)):
        yield rows, basis(x[rows]) @ w.T


def scores(basis: Basis, w: Array, x: Array) -> Scores:
    """The scores of encoded rows."""
    table = np.empty((2, len(x)))
    for rows, f in link_draws(basis, w, x):
        part = Scores.of(f)
        table[:, rows] = part.probability, part.link
    return Scores(*table)


def by_row(
    encoder: Encoder,
    basis: Basis,
    w: Array,
    data: Any,
    reduce: Reducer,
    shape: tuple[int, ...],
) -> Array:
    """`reduce`'s result, of this shape, for each row of a frame; NaN for incomplete rows."""
    table = Table.of(data)
    result = np.full((len(table.frame), *shape), np.nan)
    for positions, x in encoder.batches(table):
        for rows, f in link_draws(basis, w, x):
            result[positions[rows]] = reduce(f)
    return result
