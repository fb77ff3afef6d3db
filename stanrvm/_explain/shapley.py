"""Each row's posterior mean linear predictor, split among the user's columns.

A path starts at a background row and gives it the row's own values one column at a time. A
column's share is its mean step over some paths, in random orders and their reverses: a sampled
Shapley value. The steps add up exactly. Each share is then measured from its mean over the
training rows, which makes it the exact Shapley value wherever the column acts additively.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._design.columns import Table
from .._design.encoder import Encoder, Reading
from .._design.formula import columns_of
from .._model.rows import Inputs
from .._prediction.predictor import Predictor, average
from .._support.arrays import Array, row_chunks
from .._support.blurring import blurred
from .._support.errors import RVMValueError
from .._support.parallel import on_threads
from .._training.model import FittedModel
from .sample import Sample

#: The steps of all of a row's paths, and the fewest and most pairs of paths.
_STEPS, _FEWEST_PAIRS, _MOST_PAIRS = 120, 1, 32
#: The most training rows that shares are measured from, and cells on their paths.
_MOST_ROWS, _MOST_CELLS = 5_000, 20_000_000


@dataclass(frozen=True)
class Background:
    """Where the paths start. Each column is spread as in training, and shuffled apart."""

    values: dict[str, list[Any]]
    #: (path, column): the step at which the column changes; and each path's weight.
    turn: Array
    weight: Array
    #: (output,) and (column, output): the means over the training rows.
    baseline: Array
    centre: Array

    @classmethod
    def of(cls, model: FittedModel) -> "Background":
        if "background" not in model.cache:
            model.cache["background"] = cls._learnt(model.predictor, Sample.of_training(model))
        found: Background = model.cache["background"]
        return found

    @classmethod
    def _learnt(cls, predictor: Predictor, sample: Sample) -> "Background":
        names, rng = list(sample.encoder.kinds), np.random.default_rng(0)
        pairs = int(np.clip(_STEPS // (2 * len(names)), _FEWEST_PAIRS, _MOST_PAIRS))
        turn = np.array([rng.permutation(len(names)) for _ in range(pairs)])
        turn = np.stack([turn, len(names) - 1 - turn], axis=1).reshape(-1, len(names))
        values = {
            name: _spread(sample, name, (rng.permutation(pairs) + 0.5) / pairs)
            .repeat(2)
            .tolist()
            for name in names
        }
        try:
            sample.encoder.inputs(cls(values, turn, turn, turn, turn).reading(sample.encoder))
        except RVMValueError:  # A term such as log(a - b) needs its columns kept together.
            values |= _together(sample, rng.integers(len(sample.weight), size=(pairs, 3)))
        cells = len(names) * (len(names) + len(sample.encoder.layout.names))
        rows = sample.thinned(int(np.clip(_MOST_CELLS // cells, 2 * pairs, _MOST_ROWS)))
        share, path = rows.weight / rows.weight.sum(), np.arange(len(rows.weight)) % len(turn)
        weight, none = np.bincount(path, share, len(turn)), np.empty(0)
        start = cls(values, turn, weight, none, none)
        steps, first = start.walked(predictor, rows.reading, np.arange(len(path)), path)
        centre = np.tensordot(share, steps, 1)
        return replace(start, baseline=share @ first + centre.sum(axis=0), centre=centre)

    def reading(self, encoder: Encoder) -> Reading:
        """A row for each path."""
        values = {
            name: np.array(own, object if encoder.kinds[name] == "label" else float)
            for name, own in self.values.items()
        }
        return Reading({}, {}, pd.RangeIndex(len(self.turn))).with_values(values)

    def walked(
        self, predictor: Predictor, reading: Reading, row: Array, path: Array
    ) -> tuple[Array, Array]:
        """For each pair of a row and a path: (column, output) steps, and where they start."""
        size = self.turn.shape[1]
        chunks = list(row_chunks(len(row), (size + 1) * (size + predictor.basis.size) // 4))

        def walk(number: int) -> tuple[Array, Array]:
            rows, paths = row[chunks[number]], path[chunks[number]]
            try:
                return self._walked(predictor, reading, rows, paths, np.arange(size))
            except RVMValueError:  # A term such as log(a - b) is undefined on the way.
                return self._walked(predictor, reading, rows, paths, _teams(predictor.encoder))

        steps, first = zip(*on_threads(walk, len(chunks)), strict=True)
        return np.concatenate(steps), np.concatenate(first)

    def _walked(
        self, predictor: Predictor, reading: Reading, row: Array, path: Array, team: Array
    ) -> tuple[Array, Array]:
        """The columns of one `team` change together, and share their step equally."""
        turn, stages = self.turn[path][:, team], np.arange(len(team) + 1)
        mixed = {}
        for own, (name, values) in zip(turn.T, self.values.items(), strict=True):
            new = reading.values[name][row, None]
            old = np.array(values, new.dtype)[path, None]
            mixed[name] = np.where(stages > own[:, None], new, old).ravel()
        empty = Reading({}, {}, reading.index[row.repeat(len(stages))])
        inputs = predictor.encoder.inputs(empty.with_values(mixed))
        link = predictor.mean_link(inputs).reshape(len(row), len(stages), -1)
        steps = np.take_along_axis(np.diff(link, axis=1), turn[..., None], 1)
        return steps / np.bincount(team)[team, None], link[:, 0]


def _spread(sample: Sample, name: str, levels: Array) -> Array:
    """A column's values at these quantiles. Groups are new ones."""
    encoder = sample.encoder
    if name not in columns_of((*encoder.variables, *encoder.offsets)) and (
        encoder.kinds[name] == "label"
    ):
        return np.full(len(levels), None)
    if not len(values := sample.present(name)[0]):
        return sample.reading.values[name][:1].repeat(len(levels))
    totals = sample.levels(name)
    at = np.searchsorted(totals.cumsum() / totals.sum(), levels)
    chosen = totals.index.to_numpy(values.dtype)[at]
    return blurred(chosen, values) if sample.is_smooth(name) else chosen


def _together(sample: Sample, rows: Array) -> dict[str, list[Any]]:
    """The columns that share an expression, with each number the mean over a few `rows`."""
    team, found = _teams(sample.encoder), {}
    for name, size in zip(sample.encoder.kinds, np.bincount(team)[team], strict=True):
        if size > 1:
            values = sample.reading.values[name][rows]
            own = values.mean(axis=1) if sample.is_smooth(name) else values[:, 0]
            found[name] = own.repeat(2).tolist()
    return found


def _teams(encoder: Encoder) -> Array:
    """For each column, the first of those that share an expression with it."""
    names = list(encoder.kinds)
    team = np.arange(len(names))
    for variable in (*encoder.variables, *encoder.offsets):
        own = team[[names.index(name) for name in variable.columns]]
        team[np.isin(team, own)] = own.min(initial=len(names))
    return team


def unknown_shift(predictor: Predictor, inputs: Inputs) -> Array:
    """(row, output): how far not knowing some terms moves the mean of the linear predictor."""
    shift = np.zeros((len(inputs), predictor.family.outputs))
    rows = np.flatnonzero(inputs.unknown.any(axis=1))
    for part, eta in predictor.link_chunks(some := inputs.take(rows)):
        moved = average(eta) - predictor.mean_link(some.take(part))[:, 0]
        shift[rows[part]] = moved.reshape(len(moved), -1)
    return shift


def column_shares(model: FittedModel, predictor: Predictor, table: Table) -> Array:
    """(row, 1 + column, output): the baseline, then each share. NaN for an incomplete row."""
    start, encoder = Background.of(model), predictor.encoder
    names, paths = list(encoder.kinds), len(start.weight)
    reads = np.array([np.isin(names, columns_of(term)) for term in encoder.terms], float)
    shares = np.full((len(table.frame), 1 + len(names), len(start.baseline)), np.nan)
    for positions, inputs in encoder.batches(table):
        for part in row_chunks(len(positions), paths * shares[0].size // 4):
            at, some = positions[part], inputs.take(part)
            row, path = np.indices((len(at), paths)).reshape(2, -1)
            steps = start.walked(predictor, encoder.read(table.take(at, names)), row, path)[0]
            steps = steps.reshape(len(at), paths, *start.centre.shape)
            shares[at, 0] = start.baseline
            shares[at, 1:] = np.tensordot(start.weight, steps, (0, 1)) - start.centre
            blame = some.unknown @ reads.reshape(-1, len(names))
            blame /= np.maximum(blame.sum(axis=1, keepdims=True), 1)
            shares[at, 1:] += blame[..., None] * unknown_shift(predictor, some)[:, None]
    return shares
