"""`Fit.explain`'s table: a row's prediction by column, or by relevance vector."""

from typing import Any

import numpy as np
import pandas as pd

from .._design.columns import Table
from .._fitting.model import FittedModel
from .._model.rows import Inputs
from .._predictive.predictor import Predictor
from .._predictive.terms.tempering import Tempering
from .._support.arguments import one_of
from .._support.arrays import Array, row_chunks
from .._support.errors import RVMValueError
from .._support.wording import unused_name
from .relevance_vectors import relevance_vectors
from .shapley import column_shares

_BASELINE, _OTHERS = "baseline", "other terms"


def explanation(
    model: FittedModel, table: Table, by: str, new_levels: str | None
) -> pd.DataFrame:
    """The table of `Fit.explain`.

    With a linear predictor for each class, the columns are (class, part).
    """
    task = model.task_with(new_levels)
    predictor, response = task.predictor, model.design.response
    if not predictor.encoder.kinds:
        raise RVMValueError("explain() needs a column to explain by, and this fit has none.")
    task.extrapolation.by_row(
        predictor.at_posterior_mean(), table, lambda given: np.zeros(len(given.eta))
    )
    if one_of("by", by, ("column", "vector")) == "column":
        shares = column_shares(model, predictor, table)
        names = [table.column(name).name for name in predictor.encoder.kinds]
    else:
        model.require_kernel("by='vector'")
        shares, names = _vector_shares(model, predictor, table)
    columns = pd.Index([unused_name(_BASELINE, names), *names], tupleize_cols=False)
    if shares.shape[2] == 1:
        return pd.DataFrame(shares[..., 0], table.frame.index, columns)
    parts = [
        pd.DataFrame(shares[..., response.by_code.index(label)], table.frame.index, columns)
        for label in response.classes
    ]
    return pd.concat(parts, axis=1, keys=response.classes, names=["class", None])


def _vector_shares(
    model: FittedModel, predictor: Predictor, table: Table
) -> tuple[Array, list[Any]]:
    """The intercept, each vector's term, then whatever is left of the prediction."""
    vectors = relevance_vectors(model)
    shape = len(table.frame), len(vectors.table) + 2, predictor.family.outputs
    shares = np.full(shape, np.nan)
    scale = tempering.scale if (tempering := predictor.term(Tempering)) else 1
    intercept = scale * vectors.intercept + predictor.population_shift
    for positions, inputs in predictor.encoder.batches(table):
        for part in row_chunks(len(inputs), shares[0].size):
            at, batch = positions[part], inputs.take(part)
            baseline, slope = line_to_prediction(predictor, batch, intercept)
            shares[at, 0] = baseline
            shares[at, 1:-1] = scale * slope * vectors.terms(batch)
            whole = predictor.explained(batch) + predictor.unexplained(batch)
            shares[at, -1] = whole - shares[at, :-1].sum(axis=1)
    return shares, [*vectors.table.index, _OTHERS]


def line_to_prediction(
    predictor: Predictor, inputs: Inputs, intercept: Array
) -> tuple[Array, Array | float]:
    """What is explained at the intercept alone, and its mean slope from there to each row's
    linear predictor, as (row, 1, 1). That takes a vector's part into the response's units."""
    if predictor.family.outputs > 1:
        return intercept, 1.0
    eta = predictor.mean_link(inputs)
    start, end = (predictor.explained_at(inputs, at) for at in (0 * eta + intercept, eta))
    run = eta - intercept
    return start, ((end - start) / np.where(run == 0, 1, run))[..., None]
