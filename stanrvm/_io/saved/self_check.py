"""A few predictions that a saved file records, and that loading it must give again."""

from dataclasses import replace

import numpy as np

from ..._fitting.model import FittedModel
from ..._model.rows import Inputs
from ..._predictive.conditional import average
from ..._support.arrays import Array

#: Enough to catch a wrong kernel function, and few enough to predict in no time.
_PROBED_ROWS = 20
#: The fitted terms must agree to this share of their range. The whole prediction is allowed
#: the second share of each figure's size, since far from the data rounding counts for more.
_OF_FITTED, _OF_WHOLE = 1e-6, 1e-4


def record(model: FittedModel) -> dict[str, Array]:
    """The figures to store, by their keys in the manifest."""
    inputs = _probed_rows(model)
    return {"probe": _fitted_link(model, inputs), "whole_probe": _whole(model, inputs)}


def agrees(model: FittedModel, recorded: dict[str, Array]) -> bool:
    """Whether the model predicts what was recorded. Before format 7, that was only `probe`."""
    inputs, then = _probed_rows(model), recorded["probe"]
    size = np.abs(then).max() + np.abs(model.predictor.w).max()
    allowed = _OF_FITTED * np.ptp(then) + 1e-9 * size
    if not np.abs(_fitted_link(model, inputs) - then).max() <= allowed:
        return False
    if (whole := recorded.get("whole_probe")) is None:
        return True
    typical = np.median(np.abs(np.nan_to_num(whole)), axis=0)
    now = _whole(model, inputs)
    return bool(np.isclose(now, whole, _OF_WHOLE, _OF_WHOLE * typical, equal_nan=True).all())


def _probed_rows(model: FittedModel) -> Inputs:
    """Some training rows or else the background rows, encoded from the user's own columns."""
    design, encoder = model.design, model.design.encoder
    if model.digest:
        return encoder.inputs(model.digest.background.reading(encoder))
    rows = slice(None, None, 1 + len(design.rows) // _PROBED_ROWS)
    return encoder.encode(design.training.table.take(rows, encoder.kinds))


def _fitted_link(model: FittedModel, inputs: Inputs) -> Array:
    return average(model.predictor.in_sample.link(inputs))


def _whole(model: FittedModel, inputs: Inputs) -> Array:
    """Figures of the whole prediction, as (row, figure): the mean response, the means of the
    parameters that vary by row, and the mean and sd of eta.

    The rows are varied so that every kind of term has a part in some.
    """
    layout, inputs = model.design.encoder.layout, inputs.take(slice(_PROBED_ROWS))
    step = np.ptp(inputs.x, axis=0) * ~(layout.indicator | layout.pooled)
    variants = [
        inputs,
        replace(inputs, x=inputs.x + step),
        replace(inputs, x=inputs.x - step, groups=np.full_like(inputs.groups, -1)),
        replace(inputs, unknown=np.eye(*inputs.unknown.shape, dtype=bool)),
    ]
    blocks = []
    for rows in variants:
        with np.errstate(all="ignore"):  # A user's kernel may overflow beyond the data.
            given = model.predictor.given(rows)
            by_row = (
                np.broadcast_to(values, given.eta.shape) for values in given.by_row.values()
            )
            figures = [average(values) for values in (given.mean, *by_row, given.eta)]
            blocks.append(np.column_stack([*figures, given.eta.std(axis=1)]))
    return np.vstack(blocks)
