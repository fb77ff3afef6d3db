"""Lifetimes as two classes: whether the event has happened by a time.

A row that was censored before then has no class. The others stand in for it, each weighted by
the inverse of its probability of being uncensored for long enough (Graf et al., 1999; Uno et
al., 2007). So every metric of a classifier allows for censoring.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._families import registry
from .._model.rows import Rows
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.kaplan_meier import kaplan_meier
from . import sampling
from .columns import Table
from .design import Design, Labelled
from .response import Classes


def censoring_weights(rows: Rows, time: float) -> Array:
    """Each row's factor on its weight; 0 if its class is unknown.

    A row that is censored at the time itself has lasted it.
    """
    times, has_ended = rows.y[:, 0], rows.y[:, 1] > 0
    if time > times.max() and not has_ended[times == times.max()].all():
        raise RVMValueError(
            f"These rows were followed until {times.max():g} at most, so they cannot show who "
            f"lasts until {time:g}."
        )
    until = np.nextafter(np.minimum(times, time), 0)
    watched = kaplan_meier(times, has_ended, rows.weight, until, of_censoring=True)
    return np.where(has_ended | (times >= time), 1 / watched, 0)


def _by_horizon(data: Labelled, time: float) -> tuple[Labelled, Array]:
    """The rows whose class is known; and each class's factor on the weight of an
    observation."""
    factor = censoring_weights(data.rows, time)
    rows, factor = data.rows.take(at := np.flatnonzero(factor)), factor[at]
    y = (rows.y[:, 1] > 0) & (rows.y[:, 0] <= time)
    unit = np.ones(2)
    unit[: 1 + y.any()] = sampling.observation_weight(factor, y.astype(np.intp))
    rows = replace(rows, y=y.astype(float), weight=rows.weight * factor)
    positions = at if data.positions is None else data.positions[at]
    return Labelled(Table.of(data.table.frame.iloc[at]), rows, positions), unit


@dataclass(frozen=True)
class HorizonDesign(Design):
    """A design of `lifetimes`, with the rows whose class at `time` is known."""

    lifetimes: Design = field(kw_only=True)
    time: float = field(kw_only=True)
    #: As `_by_horizon` gives it.
    censoring_factor: Array = field(kw_only=True)

    @classmethod
    def of(cls, lifetimes: Design, time: float) -> "HorizonDesign":
        rows, name = lifetimes.population, lifetimes.response.name
        first, last = rows.y[rows.y[:, 1] > 0, 0].min(), rows.y[:, 0].max()
        if time > last or not (rows.y[:, 0] + (rows.y[:, 1] == 0) * last > time).any():
            raise RVMValueError(
                f"at_time({time:g}) is beyond the follow-up: no row of {name!r} is known to "
                f"last past it, and the longest time is {last:g}. predict_survival() "
                "extrapolates."
            )
        if time < first:
            raise RVMValueError(
                f"at_time({time:g}) is before the first event in {name!r}, at {first:g}."
            )
        source = lifetimes.training
        training, factor = _by_horizon(Labelled(source.table, rows, source.positions), time)
        outcome = replace(lifetimes.response.expression, label=f"event by {time:g}")
        labels, totals = pd.Series([False, True]), training.rows.totals(2)
        response = Classes(outcome, {}, registry.CLEARING, labels, np.arange(2), totals)
        shared = lifetimes.formula, lifetimes.encoder, response, training, lifetimes.dropped
        return cls(*shared, lifetimes=lifetimes, time=time, censoring_factor=factor)

    @cached_property
    def observation_weight(self) -> Array:
        return self.lifetimes.observation_weight[0] * self.censoring_factor

    def labelled(self, data: Any, weights: Any = None) -> tuple[Labelled, Array]:
        found, unit = self.lifetimes.labelled(data, weights)
        known, factor = _by_horizon(found, self.time)
        return known, unit[0] * factor
