"""Predictions over one or two numeric columns, with the others held at typical values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._design.reading import Reading
from .._fitting.model import FittedModel
from .._predictive.conditional import Conditional
from .._predictive.predictor import Predictor
from .._predictive.regressor import interval_ends
from .._support.arguments import one_of
from .._support.arrays import Array, central_interval
from .._support.errors import RVMValueError
from .sample import Sample, leading_columns, training_reading

#: Enough for a band's ends to look smooth.
_DRAWS = 500
#: A forecast is drawn for this share of the dates' span; and no more dates than a plot can
#: show.
_FORECAST, _MOST_DATES = 0.2, 3_000


@dataclass(frozen=True)
class Band:
    """A prediction and its central interval, as arrays of one shape."""

    mean: Array
    lower: Array
    upper: Array

    @classmethod
    def of(cls, given: Conditional, prob: float) -> "Band":
        return cls(given.point(), *central_interval(given.mean, prob, 1))


def numbers(model: FittedModel, name: str) -> Array:
    """A numeric column on every training row; NaN where it is missing."""
    return training_reading(model).values[name]


def continuous(model: FittedModel, asked: list[Any], *, with_dates: bool = False) -> list[str]:
    """The names asked for, with each None replaced by a leading numeric feature."""
    sample = Sample.of_training(model)
    usable = [
        name
        for name in leading_columns(model)
        if sample.is_number(name) or (with_dates and sample.is_date(name))
    ]
    spare = [name for name in usable if name not in map(str, asked)]
    if len(usable) < len(asked) or len({*asked, None}) + asked.count(None) <= len(asked):
        raise RVMValueError(
            f"This plot needs {len(asked)} distinct numeric features. Use effect() for one."
        )
    spare = sorted(spare[: asked.count(None)], key=list(model.design.encoder.kinds).index)
    return [spare.pop(0) if n is None else one_of("A feature", str(n), usable) for n in asked]


def _grid(model: FittedModel, name: str, size: int) -> Array:
    low, high = Sample.of_training(model).quantiles(name, [0, 1])
    return np.linspace(low, high, size)


def _dates(days: Array) -> Array:
    """The training dates and then some more, at their usual spacing."""
    days = np.unique(days)
    step = np.median(np.diff(days))
    ahead = np.arange(1, 1 + np.ceil(min(_FORECAST * np.ptp(days) / step, len(days))))
    grid = np.r_[days, days[-1] + step * ahead]
    return grid[:: 1 + len(grid) // _MOST_DATES]


def _given(predictor: Predictor, base: Reading, values: dict[str, Array]) -> Conditional:
    """The distribution of `base`, with these columns replaced."""
    return predictor.given(predictor.encoder.inputs(base.with_values(values)))


def _typical_rows(model: FittedModel, size: int) -> Reading:
    """Copies of a row with each column at its median or commonest level, in a new group."""
    sample, typical = Sample.of_training(model), {}
    for name, values in sample.reading.values.items():
        if name in model.design.encoder.group_columns and values.dtype == object:
            value = None
        elif sample.is_smooth(name):
            value = sample.quantiles(name, [0.5])[0]
        else:
            value = sample.levels(name).idxmax()
        typical[name] = np.full(size, value, values.dtype)
    return Reading({}, {}, pd.RangeIndex(size)).with_values(typical)


def surface(model: FittedModel, x: str, y: str, prob: float) -> tuple[Array, Array, Band]:
    """Grids for two columns, and the probabilities as (y, x) with the others typical."""
    predictor, across, up = (
        model.predictor.thinned(_DRAWS),
        _grid(model, x, 70),
        _grid(model, y, 70),
    )
    base = _typical_rows(model, len(across))
    lines = (
        _given(predictor, base, {x: across, y: np.full(len(across), value)}) for value in up
    )
    bands = [vars(Band.of(given, prob)).values() for given in lines]
    return across, up, Band(*map(np.array, zip(*bands, strict=True)))


def class_boundaries(band: Band) -> list[Array]:
    """For many classes: each one's mean probability less the largest of the others'."""
    classes = range(band.mean.shape[-1])
    return [band.mean[..., k] - np.delete(band.mean, k, -1).max(axis=-1) for k in classes]


def regression_curve(model: FittedModel, name: str, prob: float) -> tuple[Array, Band, Array]:
    """Along a column, with the others typical: a grid, the mean, an observation's interval.

    A date's grid goes on past the data, as a forecast.
    """
    predictor, sample = model.predictor.thinned(_DRAWS), Sample.of_training(model)
    grid = _dates(sample.present(name)[0]) if sample.is_date(name) else _grid(model, name, 300)
    given = _given(predictor, _typical_rows(model, len(grid)), {name: grid})
    return grid, Band.of(given, prob), interval_ends(given, prob, "observation")
