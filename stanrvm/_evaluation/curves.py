"""ROC, precision-recall and calibration curves. With no frame, each is cross-validated."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from .._fitting.model import FittedModel
from .._model.rows import Rows
from .._support.arrays import Array
from .._support.errors import RVMValueError
from . import calibration, metrics
from .classification import unit_against_rest
from .scoring import scored
from .thresholds import against_rest, threshold_table


@dataclass(frozen=True)
class Ranking:
    """One class against the rest at each threshold, from flagging no row to flagging all."""

    false_positive_rate: Array
    recall: Array
    precision: Array
    roc_auc: float
    average_precision: float


def _each_class(
    model: FittedModel, frame: pd.DataFrame | None, purpose: str
) -> Iterator[tuple[Any, Rows, Array, Array]]:
    """The event, or every one of many classes: its label, the rows, its probability, and
    the weights of one observation of the rest and of it."""
    response = model.classes_for(purpose)
    data = scored(model, frame)
    for label in response.classes if len(response.classes) > 2 else [response.event]:
        unit = unit_against_rest(data.rows, data.observation_weight, response.code_of(label))
        yield label, *against_rest(response, data.rows, data.scores, label), unit


def rankings(
    model: FittedModel, frame: pd.DataFrame | None, purpose: str
) -> dict[Any, Ranking | None]:
    """Each class's ranking by its label; None for a class that has no row, or every row."""
    found: dict[Any, Ranking | None] = {}
    for label, rows, p, _ in _each_class(model, frame, purpose):
        tally = metrics.tally(rows.y, p, rows.weight)
        found[label] = None
        if tally[1].any() and tally[2].any():
            false, true = (np.cumsum(np.r_[0, part]) for part in tally[1:])
            precision, areas = true[1:] / (true + false)[1:], metrics.of_probabilities(*tally)
            found[label] = Ranking(
                false / false[-1],
                true / true[-1],
                np.r_[precision[0], precision],
                float(areas["roc_auc"]),
                float(areas["average_precision"]),
            )
    if not any(found.values()):
        raise RVMValueError(f"{purpose} needs rows of two classes or more.")
    return found


@dataclass(frozen=True)
class Calibration:
    """The calibration of one class against the rest.

    Tables have `predicted`, `observed`, `lower` and `upper`.
    """

    #: A row a bin, with Jeffreys' interval.
    bins: pd.DataFrame
    smooth: pd.DataFrame
    #: The rows' probabilities, outcomes and weights.
    p: Array
    y: Array
    weight: Array


def calibrations(
    model: FittedModel, frame: pd.DataFrame | None, bins: int, prob: float
) -> dict[Any, Calibration]:
    tails, found = [[(1 - prob) / 2], [(1 + prob) / 2]], {}
    for label, rows, p, unit in _each_class(model, frame, "calibration"):
        # Even in arcsin(sqrt(p)), so that a rare class's small probabilities are told apart.
        angle = np.arcsin(np.sqrt(np.clip(p, 0, 1)))
        low, high = np.quantile(angle, [0.005, 0.995])
        edges = np.linspace(low, high, bins + 1)[1:-1]
        group = np.unique(np.digitize(angle, edges), return_inverse=True)[1]
        total, events, expected = (np.bincount(group, rows.weight * v) for v in (1, rows.y, p))
        ends = betaincinv(events / unit[1] + 0.5, (total - events) / unit[0] + 0.5, tails)
        lower, upper = ends * unit[1] / (ends * unit[1] + (1 - ends) * unit[0])
        shares = {"predicted": expected / total, "observed": events / total}
        table = pd.DataFrame(shares | {"lower": lower, "upper": upper})
        smooth = calibration.smooth_curve(rows.y, p, rows.weight, unit, prob)
        found[label] = Calibration(table, smooth, p, rows.y, rows.weight)
    return found


def net_benefits(model: FittedModel, frame: pd.DataFrame | None, event: Any) -> pd.DataFrame:
    """The net benefit of flagging by the `fit` and of flagging `all`, at thresholds that flag
    any row.
    """
    response, data = model.classes_for("decision_curve"), scored(model, frame)
    rows, p = against_rest(response, data.rows, data.scores, event)
    share = np.average(rows.y, weights=rows.weight)
    cuts = np.linspace(0, min(max(np.quantile(p, 0.995), 2 * share, 1e-6), 0.95), 201)
    by_fit = threshold_table(rows, p, 1 - np.eye(2), cuts)["net_benefit"]
    return pd.DataFrame({"fit": by_fit, "all": share - (1 - share) * cuts / (1 - cuts)})


def pit_histogram(model: FittedModel, frame: pd.DataFrame | None, bins: int) -> pd.Series:
    """The density of the probability integral transform, by each bin's upper edge.

    A count, a value on a bound or a censored time is spread evenly over its span of the CDF
    (Czado, Gneiting and Held, 2009). A calibrated fit has a density of 1 throughout.
    """
    data, edges = scored(model, frame), np.linspace(0, 1, bins + 1)
    below, not_above = np.clip(data.scores.cdf.T, 1e-9, 1 - 1e-9)[..., None]
    shares = np.clip((edges - below) / np.maximum(not_above - below, 1e-12), 0, 1)
    return pd.Series(bins * np.diff(np.average(shares, 0, data.rows.weight)), edges[1:])


def coverage(model: FittedModel, frame: pd.DataFrame | None) -> pd.Series:
    """The share of the rows inside their predictive intervals, by the intervals'
    probability."""
    data, levels = scored(model, frame), np.linspace(0, 1, 101)
    shares = [np.average(data.scores.is_covered(p), weights=data.rows.weight) for p in levels]
    return pd.Series(shares, levels)
