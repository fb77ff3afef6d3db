"""Scoring a model on new rows or, given none, on its own by cross-validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._design.design import Design, Labelled
from .._design.response import Classes, Response
from .._model.rows import Rows
from .._prediction import decisions
from .._prediction.scores import Scores, score
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._training.model import FittedModel
from . import classification, regression
from .tables import MetricTables
from .validation import VARIANCE_INFLATION, stand_in, validation

#: The classes are imbalanced when one has less than this share of an even split.
_IMBALANCED = 0.8


@dataclass(frozen=True)
class Scored:
    """Rows, weighted as the population has them, and what a model says of each."""

    rows: Rows
    scores: Scores
    #: For each stratum, the weight that tells as much as one independent observation.
    observation_weight: Array


def is_imbalanced(response: Response) -> bool:
    if not isinstance(response, Classes):
        return False
    return bool(response.totals.min() < _IMBALANCED * response.totals.mean())


def labelled(
    model: FittedModel, frame: pd.DataFrame | None, weights: Any = None
) -> tuple[Labelled, Array]:
    """The frame's complete rows, or with None the training rows, as the population's; and
    their `observation_weight`."""
    design = model.design
    if frame is not None:
        return design.labelled(frame, weights)
    if weights is not None:
        raise RVMValueError("With no data, the fit's own weights are used; pass none.")
    return Labelled(design.training.table, design.population), cross_validated_weight(design)


def cross_validated_weight(design: Design) -> Array:
    """The `observation_weight` of rows that are each scored by a fit of the others."""
    return VARIANCE_INFLATION * design.observation_weight


def scored(model: FittedModel, frame: pd.DataFrame | None, weights: Any = None) -> Scored:
    data, unit = labelled(model, frame, weights)
    if frame is not None:
        return Scored(data.rows, score(model.predictor, data.rows), unit)
    if found := validation(model):
        return Scored(found.folds.held_out(model.design).population, found.scores, unit)
    return Scored(data.rows, stand_in(model), unit)


def source(model: FittedModel) -> str:
    """How the training rows are scored, in a word or two."""
    return "cross-validated" if validation(model) else "leave-one-out (may flatter)"


def mean_loss(model: FittedModel, rows: Rows, scores: Scores) -> float:
    """The log-loss of classes, or the RMSE of numbers."""
    if model.design.family.has_classes:
        return float(np.average(-scores.log_density, weights=rows.weight))
    return float(np.sqrt(np.average((rows.y - scores.mean) ** 2, weights=rows.weight)))


def rule_of(response: Response, decision: Any) -> decisions.Rule | None:
    """The decision rule that the user asked for; a numeric response has none."""
    if isinstance(response, Classes):
        return decisions.rule_for(decision, response.by_code, response.totals)
    decisions.refuse_for_numbers(decision, response)
    return None


def tabulate(response: Response, data: Scored, decision: Any, prob: float) -> MetricTables:
    """The metrics that suit the response."""
    rows, scores, unit = data.rows, data.scores, data.observation_weight
    if (rule := rule_of(response, decision)) and isinstance(response, Classes):
        labels, codes = response.index, response.codes
        return classification.tabulate(rows, scores, unit, rule, labels, codes, prob)
    return regression.tabulate(rows, scores, float(unit[0]), prob)
