"""Scoring a model on new rows or, given none, on its own by cross-validation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._design.columns import Table
from .._design.design import Design, Labelled
from .._design.response import Classes, Response
from .._fitting.model import FittedModel
from .._model.rows import Rows
from .._predictive import decisions
from .._predictive.scores import Scores, score
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._validation.validation import VARIANCE_INFLATION, stand_in, validation
from . import classification, lifetimes, proportions, regression
from .tables import MetricTables

#: The classes are imbalanced when one has less than this share of an even split.
_IMBALANCED = 0.8


@dataclass(frozen=True)
class Scored:
    """Rows, weighted as the population has them, and what a model says of each."""

    rows: Rows
    scores: Scores
    #: For each stratum, the weight that tells as much as one independent observation.
    observation_weight: Array
    #: For new rows, their positions in the user's data.
    positions: Array | None = None

    def take(self, at: Array) -> "Scored":
        return Scored(self.rows.take(at), self.scores.take(at), self.observation_weight)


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
    rows = data.rows
    if frame is not None:
        scores = score(model.predictor, rows)
    elif found := validation(model):
        rows, scores = found.folds.held_out(model.design).population, found.scores
    else:
        scores = stand_in(model)
    whole = Scored(rows, scores, unit, data.positions)
    return clustered(model.design, whole, is_validated=frame is None)


def scored_for(
    costs: Any, model: FittedModel, frame: pd.DataFrame | None, weights: Any = None
) -> tuple[Scored, Any]:
    """The scored rows, and `costs` with each that varies by row as an array over those rows.

    Any other decision comes back as it is.
    """
    data = scored(model, frame, weights)
    if not decisions.varies_by_row(costs):
        return data, costs
    data, table, positions = located(model, frame, data)
    return data, decisions.on_rows(costs, table, positions)


def located(
    model: FittedModel, frame: pd.DataFrame | None, data: Scored
) -> tuple[Scored, Table, Array]:
    """The scored rows, each of them one of the user's; that table; and their
    positions in it."""
    if frame is not None:
        assert data.positions is not None
        return data, Table.of(frame), data.positions
    table, positions = model.source_rows
    if found := validation(model):  # Rows that the folds merged may differ in other columns.
        row, entry, share = found.folds.by_row(model.design)
        data, positions = data.take(entry), positions[row]
        data = replace(data, rows=replace(data.rows, weight=data.rows.weight * share))
    return data, table, positions


def clustered(design: Design, data: Scored, *, is_validated: bool) -> Scored:
    """Raise the weight of an observation, as far as a group's rows score alike.

    That is the design effect of the log density: over all rows or within classes, if larger.
    """
    if (factor := design.outer_factor) is None:
        return data
    rows, unit, strata = data.rows, data.observation_weight, design.family.strata(data.rows.y)
    terms, row_unit = (
        data.scores.log_density,
        unit[strata] / (VARIANCE_INFLATION if is_validated else 1),
    )
    effect = 1.0
    for among in (strata, 0 * strata):
        means = np.bincount(among, rows.weight * terms) / (
            np.bincount(among, rows.weight) + 1e-300
        )
        errors = terms - means[among]
        if (apart := (rows.weight * row_unit) @ errors**2) > 0:
            effect = max(
                effect, group_variance(rows.groups[:, factor], rows.weight * errors) / apart
            )
    return replace(data, observation_weight=effect * unit)


def group_variance(group: Array, errors: Array) -> float:
    """The variance of the sum of some errors about their mean, if only their groups are
    independent.
    """
    totals = np.bincount(np.unique(group, return_inverse=True)[1], errors)
    return float(totals @ totals * len(totals) / max(len(totals) - 1, 1))


def source(model: FittedModel) -> str:
    """How the training rows are scored, in a word or two."""
    return "cross-validated" if validation(model) else "leave-one-out (may flatter)"


def loss_name(model: FittedModel) -> str:
    """A plain number has an RMSE. Any other response has minus its log density."""
    return "log_loss" if model.design.family.has_classes or model.design.family.call else "rmse"


def mean_loss(model: FittedModel, rows: Rows, scores: Scores) -> float:
    if loss_name(model) == "log_loss":
        return float(np.average(-scores.log_density, weights=rows.weight))
    return float(np.sqrt(np.average((rows.y - scores.mean) ** 2, weights=rows.weight)))


def rule_of(response: Response, decision: Any) -> decisions.Rule | None:
    """The decision rule that the user asked for; a numeric response has none."""
    if isinstance(response, Classes):
        return decisions.rule_for(decision, response)
    decisions.refuse_for_numbers(decision, response)
    return None


def check_decision(response: Response, decision: Any) -> None:
    """Refuse a bad one before any work, as far as that needs no rows."""
    if not (isinstance(response, Classes) and decisions.varies_by_row(decision)):
        rule_of(response, decision)


def tabulate(response: Response, data: Scored, decision: Any, prob: float) -> MetricTables:
    """The metrics that suit the response."""
    rows, scores, unit = data.rows, data.scores, data.observation_weight
    family = response.family
    if isinstance(response, Classes):
        rule, labels, codes = (
            decisions.rule_for(decision, response),
            response.index,
            response.codes,
        )
        return classification.tabulate(
            rows, scores, unit, rule, labels, codes, prob, is_ordered=family.is_ordered
        )
    decisions.refuse_for_numbers(decision, response)
    if family.has_censoring:
        return lifetimes.tabulate(rows, scores, response.horizons, float(unit[0]), prob)
    kind = proportions if family.has_trials else regression
    tables: MetricTables = kind.tabulate(rows, scores, float(unit[0]), prob)
    return tables
