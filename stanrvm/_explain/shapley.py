"""Each row's prediction, or its mean linear predictor, split among the user's columns.

A path starts at a background row and gives it the row's own values one column at a time. A
column's share is its mean step over some paths, in random orders and their reverses: a sampled
Shapley value. The steps add up exactly. Each share is then measured from its mean over the
training rows, which makes it the exact Shapley value wherever the column acts additively.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .._design.columns import Table
from .._fitting.model import FittedModel, once_per_model
from .._formula.formula import columns_of
from .._predictive.background import Background, coalitions
from .._predictive.predictor import Predictor
from .._support.arrays import Array, row_chunks
from .._support.disclosure import off_single_rows
from .._support.errors import RVMValueError
from .sample import Sample

#: A row's paths take about this many steps in all, each of which is one prediction.
_STEPS = 120
#: With few columns, more pairs of paths than this would only repeat their orders.
_MOST_PAIRS = 32
#: Bounds on the time spent on the training rows' mean steps: in rows, and in cells on the
#: paths.
_MOST_ROWS, _MOST_CELLS = 5_000, 20_000_000


@once_per_model
def background_of(model: FittedModel) -> Background:
    if model.digest:
        return model.digest.background
    return _background(model.predictor, Sample.of_training(model))


def _background(predictor: Predictor, sample: Sample) -> Background:
    names, rng = list(sample.encoder.kinds), np.random.default_rng(0)
    pairs = int(np.clip(_STEPS // (2 * len(names)), 1, _MOST_PAIRS))
    turn = np.array([rng.permutation(len(names)) for _ in range(pairs)])
    turn = np.stack([turn, len(names) - 1 - turn], axis=1).reshape(-1, len(names))
    values = {
        name: _spread(sample, name, (rng.permutation(pairs) + 0.5) / pairs).repeat(2).tolist()
        for name in names
    }
    cells = len(names) * (len(names) + len(sample.encoder.layout.names))
    rows = sample.thinned(int(np.clip(_MOST_CELLS // cells, 2 * pairs, _MOST_ROWS)))
    share = rows.weight / rows.weight.sum()
    path = np.arange(len(share)) % len(turn)
    weight = np.bincount(path, share, len(turn))
    start = Background(values, turn, weight, baseline=np.empty(0), centre=np.empty(0))
    try:
        sample.encoder.inputs(start.reading(sample.encoder))
    except RVMValueError:  # A term such as log(a - b) needs its columns kept together.
        together = _together(sample, rng.integers(len(sample.weight), size=(pairs, 3)))
        start = replace(start, values=values | together)
    steps, first = start.steps(predictor, rows.reading, np.arange(len(path)), path)
    centre = np.tensordot(share, steps, 1)
    return replace(start, baseline=share @ first + centre.sum(axis=0), centre=centre)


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
    return off_single_rows(chosen, values) if sample.is_smooth(name) else chosen


def _together(sample: Sample, rows: Array) -> dict[str, list[Any]]:
    """The columns that share an expression, with each number the mean over a few `rows`."""
    coalition, found = coalitions(sample.encoder), {}
    for name, size in zip(sample.encoder.kinds, np.bincount(coalition)[coalition], strict=True):
        if size > 1:
            values = sample.reading.values[name][rows]
            typical = values.mean(axis=1) if sample.is_smooth(name) else values[:, 0]
            found[name] = typical.repeat(2).tolist()
    return found


def column_shares(model: FittedModel, predictor: Predictor, table: Table) -> Array:
    """The baseline and then each column's share, as (row, 1 + column, output).

    NaN for an incomplete row.
    """
    start, encoder = background_of(model), predictor.encoder
    names, paths = list(encoder.kinds), len(start.weight)
    reads = np.array([np.isin(names, columns_of(term)) for term in encoder.terms], float)
    shares = np.full((len(table.frame), 1 + len(names), len(start.baseline)), np.nan)
    for positions, inputs in encoder.batches(table):
        for part in row_chunks(len(positions), paths * shares[0].size // 4):
            at, batch = positions[part], inputs.take(part)
            row, path = np.indices((len(at), paths)).reshape(2, -1)
            steps = start.steps(predictor, encoder.read(table.take(at, names)), row, path)[0]
            steps = steps.reshape(len(at), paths, *start.centre.shape)
            shares[at, 0] = start.baseline
            shares[at, 1:] = np.tensordot(start.weight, steps, (0, 1)) - start.centre
            # The rest goes to the columns that are unknown, or else to each by its size.
            blame = (batch.unknown @ reads.reshape(-1, len(names)))[..., None]
            blame = np.where(
                blame.any(axis=1, keepdims=True), blame, abs(shares[at, 1:]) + 1e-300
            )
            blame /= blame.sum(axis=1, keepdims=True)
            shares[at, 1:] += blame * predictor.unexplained(batch)[:, None]
    return shares
