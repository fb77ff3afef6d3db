"""The first few relevance vectors, with what a reader needs to know of each."""

import numpy as np
import pandas as pd

from .._design.response import Classes
from .._fitting.digest import RelevanceVectors
from .._fitting.model import FittedModel
from .._support.arrays import Array, weighted_quantiles
from .._support.subsampling import by_class, weighted_sample
from .._support.wording import quoted, unused_name
from .relevance_vectors import (
    model_of_vectors,
    nearest_vectors,
    ranked_positions,
    relevance_vectors,
)
from .shapley import column_shares

#: As many vectors as a reader takes in, and as many columns for each.
_VECTORS, _COLUMNS = 5, 3
#: A column tells of a vector if it has this share of what the most telling one has.
_TELLING = 0.2
#: Rows enough for a share of variance to two digits.
_ROWS = 2_000
#: The columns that the table has after those of the relevance vectors'.
ADDED = ("pull", "amount", "telling", "explained")


def leading_table(model: FittedModel) -> pd.DataFrame:
    """The table of `Summary.leading_vectors`."""
    vectors = relevance_vectors(model)
    table, at = vectors.table.iloc[:_VECTORS].copy(), ranked_positions(model)[:_VECTORS]
    added: list[list[object]] = [[] for _ in ADDED]
    if len(at):
        origin, weights = model.origin, vectors.block.mixed(_all_weights(vectors))
        pulls, amounts = weights.T[vectors.columns[: len(at)]], _amounts(model, len(at))
        directions = pulls if np.isnan(amounts).all() else amounts[:, None]
        pairs = zip(directions, origin.design.rows.y[at], strict=True)
        added = [
            [_in_words(origin, direction, y) for direction, y in pairs],
            list(amounts),
            list(_telling_columns(origin, at, pulls)),
            list(_explained(origin, vectors, len(at))),
        ]
    for name, values in zip(ADDED, added, strict=True):
        table[unused_name(name, table.columns)] = pd.Series(values).array
    return table


def _all_weights(vectors: RelevanceVectors) -> Array:
    """The vectors' weights as (output, column of the block), with 0 for any other column."""
    weights = np.zeros((vectors.block.size, vectors.weights.shape[1]))
    weights[vectors.columns] = vectors.weights
    return weights.T


def _in_words(model: FittedModel, pull: Array, y: Array) -> str:
    response = model.design.response
    if not isinstance(response, Classes) or response.family.is_ordered:
        return "up" if pull[0] > 0 else "down"
    if len(pull) == 1:
        return f"to {quoted(response.by_code[int(pull[0] > 0)])}"
    is_own = pull[int(y)] >= pull.max() - 1e-9 * np.ptp(pull)
    return f"to {quoted(response.by_code[int(y) if is_own else pull.argmax()])}"


def _amounts(model: FittedModel, count: int) -> Array:
    """For each leading vector, the mean prediction of the rows that are nearest to it, less
    that of all the rows. Lifetimes have medians, since a few mean lives may be huge.

    A vector's own term says little, since vectors of opposite signs may nearly cancel.
    """
    design = model.origin.design
    if design.family.has_classes:
        return np.full(count, np.nan)
    rows, one = design.population, model.predictor.one_draw
    means = np.concatenate([given.point() for _, given in one.chunks(rows)])

    def typical(at: Array) -> float:
        if one.family.has_censoring:
            return float(weighted_quantiles(means[at], rows.weight[at], 0.5))
        return float(np.average(means[at], weights=rows.weight[at]))

    nearest, own = nearest_vectors(model_of_vectors(model)), ranked_positions(model)
    cells = (np.union1d(np.flatnonzero(nearest == k), own[k]) for k in range(count))
    return np.array([*map(typical, cells)]) - typical(np.arange(len(rows)))


def _telling_columns(model: FittedModel, at: Array, pulls: Array) -> list[tuple[object, ...]]:
    """The columns with the largest Shapley values in each vector's own prediction: for classes,
    in the direction of its pull."""
    design, encoder = model.design, model.design.encoder
    table = design.training.table.take(at, list(encoder.kinds))
    shares = column_shares(model, model.predictor, table)[:, 1:]
    directions = pulls - pulls.mean(axis=1, keepdims=True) if pulls.shape[1] > 1 else pulls
    along = np.einsum("vck,vk->vc", shares, directions)
    names, found = list(encoder.kinds), []
    is_read = np.isin(names, encoder.kernel_columns)
    for by_column in along:
        is_signed = design.family.has_classes and (by_column[is_read] > 0).any()
        sizes = np.where(is_read, by_column if is_signed else np.abs(by_column), -np.inf)
        best = np.argsort(-sizes, kind="stable")[:_COLUMNS]
        least = np.array([-np.inf, 0, _TELLING * sizes.max()])[: len(best)]
        found.append(tuple(table.column(names[j]).name for j in best[sizes[best] > least]))
    return found


def _explained(model: FittedModel, vectors: RelevanceVectors, count: int) -> Array:
    """For each vector, the R squared of the kernel's part of eta on its column and those above
    it.
    """
    design, predictor = model.design, model.reference
    importance = by_class(design.strata, design.rows.weight)
    at, probability = weighted_sample(importance, _ROWS)
    rows, root = design.rows.take(at), np.sqrt(importance[at] / probability)[:, None]
    start = predictor.basis.span(vectors.block.name).start
    w = predictor.w.mean(axis=0).reshape(-1, design.family.outputs)[start:]
    f = predictor.basis(rows)[:, start:] @ w
    f = root * (f - f.mean(axis=1, keepdims=True) if f.shape[1] > 1 else f)
    columns = np.c_[np.ones(len(rows)), vectors.block.columns(rows)[:, vectors.columns[:count]]]
    parts = ((np.linalg.qr(root * columns)[0].T @ f) ** 2).sum(axis=1)
    parts = np.pad(parts, (0, count + 1 - len(parts)))  # The rows may be fewer.
    return np.cumsum(parts[1:]) / max((f**2).sum() - parts[0], 1e-300)
