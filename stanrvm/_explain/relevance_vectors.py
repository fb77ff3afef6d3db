"""The training rows behind the kernel's columns, and the few of them to point at."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._fitting.digest import RelevanceVectors
from .._fitting.model import FittedModel, once_per_model
from .._sparsity.sparsify import with_fewest_vectors
from .._support.arrays import Array
from .._support.wording import unused_name

#: The columns that come after the user's own, in the table of centres and in that of vectors.
ADDED_TO_CENTRES, ADDED_TO_VECTORS = 3, 4


@once_per_model
def relevance(model: FittedModel) -> Array:
    """For each centre, its column's sd over the training rows times its mean weights' norm."""
    if model.digest:
        return model.digest.relevance
    if model.projected and model.projected.relevance is not None:
        return model.projected.relevance
    sd = model.predictor.kernel_block.sds(model.design.rows)
    return np.linalg.norm(model.predictor.kernel_weights.mean(axis=0), axis=0) * sd


def _ranked_centres(model: FittedModel) -> Array:
    """The centres that have a weight, most relevant first."""
    order = np.argsort(-relevance(model), kind="stable")
    return order[model.centres_in_use[order]]


def model_of_vectors(model: FittedModel) -> FittedModel:
    """The model whose centres are this one's relevance vectors.

    The paper's raw basis and Tipping's engine have their own, and so has a sparse fit.
    """
    model = model.origin
    has_own = model.projected or model.prior is None or model.predictor.kernel_block.is_raw
    return model if has_own or model.digest else with_fewest_vectors(model)[0]


def relevance_vectors(model: FittedModel) -> RelevanceVectors:
    if model.digest and model.digest.vectors:
        return replace(model.digest.vectors, table=model.digest.vectors.table.copy())
    sparse = model_of_vectors(model)
    predictor, order = sparse.predictor, _ranked_centres(sparse)
    table = centres_table(sparse, for_own_class=sparse.projected is not None)
    if sparse.design.has_rows:
        counts = np.bincount(nearest_vectors(sparse), minlength=len(order))
        table[unused_name("nearest", table.columns)] = counts[: len(order)]
    return RelevanceVectors(
        table,
        predictor.kernel_block,
        order,
        predictor.w[:, : predictor.family.outputs].mean(axis=0),
        predictor.kernel_weights.mean(axis=0).T[order],
    )


@once_per_model
def nearest_vectors(sparse: FittedModel) -> Array:
    """For each training row, the rank of the vector that it is nearest to, from 0."""
    order, rows = _ranked_centres(sparse), sparse.design.rows
    if not len(order):
        return np.zeros(len(rows), np.intp)
    return sparse.predictor.kernel_block.nearest(rows, order)


def ranked_positions(model: FittedModel) -> Array:
    """The relevance vectors' positions among the training rows, most relevant first."""
    sparse = model_of_vectors(model)
    return sparse.predictor.kernel_block.positions[_ranked_centres(sparse)]


def centres_table(model: FittedModel, *, for_own_class: bool = False) -> pd.DataFrame:
    """The centres' rows, most relevant first: features, the response, three more columns.

    With many classes, the parameter is that of the row's own class, or else of the class whose
    weight is largest.
    """
    if model.digest:
        return model.digest.centres.copy()
    design, predictor, sizes = model.design, model.predictor, relevance(model)
    response, block, outputs = design.response, predictor.kernel_block, design.family.outputs
    order, w = _ranked_centres(model), predictor.kernel_weights.mean(axis=0)
    at, output = block.positions[order], np.abs(w[:, order]).argmax(axis=0)
    if for_own_class and outputs > 1:
        output = design.rows.y[at].astype(np.intp)
    frame = design.frame.iloc[at]
    # A report is made to be handed on, so it never shows the label of a subject that was found.
    hidden = response.name, design.encoder.subject_column
    table = frame.loc[:, [str(name) not in hidden for name in frame.columns]].copy()
    response_columns = [name for name in frame.columns if str(name) == response.name]
    table[response_columns[0] if response_columns else response.name] = response.decode(
        design.family.observed(design.rows.y[at]), frame.index
    ).array
    weights = [name for name in model.parameter_names if name.startswith("w[")]
    names = weights[predictor.basis.span(block.name, outputs)]
    added: dict[str, Any] = {
        "parameter": [names[place] for place in order * outputs + output],
        "coefficient": block.mixed(w)[output, order],
        "relevance": sizes[order],
    }
    for name, values in added.items():
        table[unused_name(name, table.columns)] = values
    return table
