"""The uncertainty in a prediction that comes from not knowing some of a row's terms.

The row is predicted with a fill in each gap, and with none of the levels in place of a new
one. Each draw then moves by as much as the mean does when training values stand there instead.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._model.layout import Layout
from .._model.rows import Inputs, Rows
from .._support.arrays import Array, row_chunks

_DONORS = 16


@dataclass(frozen=True)
class Donors:
    """Values of each term, spread as the training rows' are and shuffled apart."""

    #: (donor, feature column), and each column's term.
    x: Array
    term: Array
    #: For each term, whether the fit has learnt what its fill means. If not, the moves also
    #: carry the prediction from the fill to the mean over the donors.
    is_learnt: Array

    @classmethod
    def of(cls, rows: Rows, layout: Layout) -> "Donors":
        rng, x = np.random.default_rng(0), np.empty((_DONORS, len(layout.names)))
        is_learnt: Array = np.asarray(rows.unknown.any(axis=0))
        for term in range(len(layout.terms)):
            columns = np.flatnonzero(layout.term == term)
            values = rows.x[:, columns]
            is_learnt[term] |= (layout.indicator | layout.pooled)[columns].all()
            order = np.argsort(values @ np.arange(1, 1 + len(columns)), kind="stable")
            mass = np.cumsum((rows.weight * ~rows.unknown[:, term])[order])
            marks = (rng.permutation(_DONORS) + 0.5) / _DONORS * mass[-1]
            x[:, columns] = values[order[np.searchsorted(mass, marks)]]
        return cls(x, layout.term, is_learnt)

    def moves(self, inputs: Inputs, mean: Callable[[Inputs], Array], draws: int) -> Array:
        """As (row, draw), and then any outputs. `mean` gives eta with one draw."""
        size, parts = len(self.x), []
        for rows in row_chunks(len(inputs), self.x.size):
            some = inputs.take(np.repeat(np.arange(rows.start, rows.stop), size))
            donated = np.tile(self.x, (len(some) // size, 1))
            parts.append(
                mean(replace(some, x=np.where(some.unknown[:, self.term], donated, some.x)))
            )
        base = mean(inputs)
        moves = np.concatenate(parts).reshape(len(inputs), size, *base.shape[2:]) - base
        shift = moves.mean(axis=1, keepdims=True)
        shift[~(inputs.unknown & ~self.is_learnt).any(axis=1)] = 0
        moves = moves[:, np.arange(draws) % size]
        moves += shift - moves.mean(axis=1, keepdims=True)
        return moves
