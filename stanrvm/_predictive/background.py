"""The background rows of the Shapley values, and the paths from them to a new row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._design.encoder import Encoder
from .._design.reading import Reading
from .._support.arrays import Array, row_chunks
from .._support.errors import RVMValueError
from .._support.parallel import on_threads
from .predictor import Predictor


@dataclass(frozen=True)
class Background:
    """A row for each path. Each column has its training distribution, shuffled independently.

    A path gives its row the new row's values one column at a time.
    """

    values: dict[str, list[Any]]
    #: (path, column): the step at which the column changes.
    turn: Array
    #: Each path's.
    weight: Array
    #: Means over the training rows: of what is explained as (output,), and of each column's
    #: step as (column, output).
    baseline: Array
    centre: Array

    def reading(self, encoder: Encoder) -> Reading:
        """The background rows, as the encoder takes them."""
        values = {
            name: np.array(column, object if encoder.kinds[name] == "label" else float)
            for name, column in self.values.items()
        }
        return Reading({}, {}, pd.RangeIndex(len(self.turn))).with_values(values)

    def steps(
        self, predictor: Predictor, reading: Reading, row: Array, path: Array
    ) -> tuple[Array, Array]:
        """For each pair of a row and a path: each column's step in what is explained, as
        (pair, column, output), and its value at the start, as (pair, output)."""
        size = self.turn.shape[1]
        chunks = list(row_chunks(len(row), (size + 1) * (size + predictor.basis.size) // 4))

        def walk(number: int) -> tuple[Array, Array]:
            rows, paths = row[chunks[number]], path[chunks[number]]
            try:
                return self._steps(predictor, reading, rows, paths, np.arange(size))
            except RVMValueError:  # A term such as log(a - b) is undefined on the way.
                together = coalitions(predictor.encoder)
                return self._steps(predictor, reading, rows, paths, together)

        steps, first = zip(*on_threads(walk, len(chunks)), strict=True)
        return np.concatenate(steps), np.concatenate(first)

    def _steps(
        self, predictor: Predictor, reading: Reading, row: Array, path: Array, coalition: Array
    ) -> tuple[Array, Array]:
        """The columns of one `coalition` change together, and share their step equally."""
        turn, stages = self.turn[path][:, coalition], np.arange(len(coalition) + 1)
        mixed = {}
        for column_turn, (name, values) in zip(turn.T, self.values.items(), strict=True):
            new = reading.values[name][row, None]
            old = np.array(values, new.dtype)[path, None]
            mixed[name] = np.where(stages > column_turn[:, None], new, old).ravel()
        empty = Reading({}, {}, reading.index[row.repeat(len(stages))])
        encoder, (own, which) = predictor.encoder, np.unique(row, return_inverse=True)
        inputs = encoder.inputs(
            empty.with_values(mixed),
            lambda: encoder.inputs(reading.take(own)).take(which.repeat(len(stages))),
        )
        link = predictor.explained(inputs).reshape(len(row), len(stages), -1)
        steps = np.take_along_axis(np.diff(link, axis=1), turn[..., None], 1)
        return steps / np.bincount(coalition)[coalition, None], link[:, 0]


def coalitions(encoder: Encoder) -> Array:
    """For each column, the position of the first column that shares an expression with it."""
    names = list(encoder.kinds)
    coalition = np.arange(len(names))
    for variable in (*encoder.variables, *encoder.offsets):
        sharing = coalition[[names.index(name) for name in variable.columns]]
        coalition[np.isin(coalition, sharing)] = sharing.min(initial=len(names))
    return coalition
