"""Scoring a model on new rows or, given none, on its own with each left out."""

from typing import Any

import pandas as pd

from .._design.design import Labelled
from .._design.response import Classes, Response
from .._model.rows import Rows
from .._prediction import decisions
from .._prediction.scores import Scores, score
from .._support.errors import RVMValueError
from .._training.model import FittedModel
from . import classification, regression
from .loo import leave_one_out
from .tables import MetricTables

#: The classes are imbalanced when one has less than this share of an even split.
_IMBALANCED = 0.8


def is_imbalanced(response: Response) -> bool:
    if not isinstance(response, Classes):
        return False
    return bool(response.totals.min() < _IMBALANCED * response.totals.mean())


def labelled(model: FittedModel, frame: pd.DataFrame | None, weights: Any = None) -> Labelled:
    """The frame's complete rows, or with None the training rows."""
    if frame is not None:
        return model.design.labelled(frame, weights)
    if weights is not None:
        raise RVMValueError("With no data, the fit's own weights are used; pass none.")
    return model.design.training


def scored(
    model: FittedModel, frame: pd.DataFrame | None, weights: Any = None
) -> tuple[Rows, Scores]:
    rows = labelled(model, frame, weights).rows
    return rows, leave_one_out(model).scores if frame is None else score(model.predictor, rows)


def rule_of(response: Response, decision: Any) -> decisions.Rule | None:
    """The decision rule that the user asked for; a numeric response has none."""
    if isinstance(response, Classes):
        return decisions.rule_for(decision, response.by_code, response.totals)
    decisions.refuse_for_numbers(decision, response)
    return None


def tabulate(
    response: Response, rows: Rows, scores: Scores, decision: Any, prob: float
) -> MetricTables:
    """The metrics that suit the response."""
    if (rule := rule_of(response, decision)) and isinstance(response, Classes):
        return classification.tabulate(rows, scores, rule, response.index, response.codes, prob)
    return regression.tabulate(rows, scores, prob)
