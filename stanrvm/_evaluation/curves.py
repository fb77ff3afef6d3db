"""ROC, precision-recall and calibration curves. With no frame, each is cross-validated."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from .._model.rows import Rows
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._training.model import FittedModel
from . import metrics
from .classification import unit_against_rest
from .scoring import scored
from .thresholds import against_rest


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
    for label in response.by_code if len(response.classes) > 2 else [response.event]:
        unit = unit_against_rest(data.rows, data.observation_weight, response.code_of(label))
        yield label, *against_rest(response, data.rows, data.scores, label), unit


def rankings(
    model: FittedModel, frame: pd.DataFrame | None, purpose: str
) -> dict[Any, Ranking | None]:
    """By label; None for a class that has no row, or every row."""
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


def calibration_bins(
    model: FittedModel, frame: pd.DataFrame | None, bins: int, prob: float
) -> dict[Any, pd.DataFrame]:
    """By label, a row a bin: the `predicted` and `observed` shares, and Jeffreys' interval."""
    # Even in arcsin(sqrt(p)), so that a rare class's small probabilities are told apart.
    edges = np.sin(np.linspace(0, np.pi / 2, bins + 1)[1:-1]) ** 2
    tails, tables = [[(1 - prob) / 2], [(1 + prob) / 2]], {}
    for label, rows, p, unit in _each_class(model, frame, "calibration"):
        group = np.unique(np.digitize(p, edges), return_inverse=True)[1]
        total, events, expected = (np.bincount(group, rows.weight * v) for v in (1, rows.y, p))
        ends = betaincinv(events / unit[1] + 0.5, (total - events) / unit[0] + 0.5, tails)
        lower, upper = ends * unit[1] / (ends * unit[1] + (1 - ends) * unit[0])
        shares = {"predicted": expected / total, "observed": events / total}
        tables[label] = pd.DataFrame(shares | {"lower": lower, "upper": upper})
    return tables


def coverage(model: FittedModel, frame: pd.DataFrame | None) -> pd.Series:
    """By the probability of a predictive interval, the share of the rows inside theirs."""
    data, levels = scored(model, frame), np.linspace(0, 1, 101)
    shares = [np.average(data.scores.is_covered(p), weights=data.rows.weight) for p in levels]
    return pd.Series(shares, levels)
