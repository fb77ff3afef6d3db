"""The few relevance vectors whose similarities best reproduce the fit, and their pulls.

A full fit's weights are on mixtures of kernel columns, so no one weight says what its row does.
Vectors are added one at a time by non-negative least squares on the mean linear predictor. Each
may pull only towards its own response, and only if the fit does follow its similarity that way.
Where each weight has a kernel column to itself, the pull is the weight's own.
"""

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from .._basis.feature_block import whole_kernel
from .._design.response import Classes
from .._support.arrays import Array
from .._support.subsampling import by_class, weighted_sample
from .._support.wording import quoted, unused_name
from .._training.model import FittedModel
from .relevance_vectors import ranked_centres, relevance_table

#: As many vectors as a reader takes in, and the rows that their order is estimated from.
_MOST, _ROWS = 5, 2_000
#: A vector that explains less of the variance than this is not shown.
_LEAST_GAIN = 0.005


def leading_table(model: FittedModel) -> pd.DataFrame:
    """Their rows, then `pull` and `explained`: the share of the variance with those above."""
    table, order = relevance_table(model).iloc[:, :-3], ranked_centres(model)
    chosen, explained, pulls = list[int](), list[float](), np.empty((0, 1))
    if len(order):
        chosen, explained, pulls = _selected(model, order)
    table = table.iloc[chosen].copy()
    words = [_in_words(model, pulls[at]) for at in chosen]
    for name, values in (("pull", words), ("explained", explained)):
        table[unused_name(name, table.columns)] = values
    return table


def _selected(model: FittedModel, order: Array) -> tuple[list[int], list[float], Array]:
    design, predictor, block = model.design, model.predictor, model.predictor.kernel_block
    importance = by_class(design.strata, design.rows.weight)
    at, probability = weighted_sample(importance, _ROWS)
    rows, centres = design.rows.take(at), design.rows.take(block.positions[order])
    share = importance[at] / probability / (importance[at] / probability).sum()

    start, outputs = predictor.basis.span(block.name).start, design.family.outputs
    w = predictor.w.mean(axis=0).reshape(-1, outputs)[start:]
    f, at_centres = (predictor.basis(each)[:, start:] @ w for each in (rows, centres))
    f, at_centres = (_comparable(each - share @ f) for each in (f, at_centres))
    kernel = whole_kernel(predictor.basis)
    similarity = kernel(*(kernel.embed(block.scaling(each.x)) for each in (rows, centres)))
    similarity -= share @ similarity
    covariance = (similarity.T * share) @ f

    if block.mixing is None or block.mixing.ndim == 1:
        pulls = _comparable(block.mixed(w[: block.size].T).T[order])
    else:
        pulls = _own_directions(model, centres.y, share @ design.family.observed(rows.y))
        pulls *= (
            np.minimum(*((pulls * v).sum(axis=1) for v in (covariance, at_centres)))[:, None]
            > 0
        )
    gram = (similarity.T * share) @ similarity * (pulls @ pulls.T)
    total = max(float(share @ (f**2).sum(axis=1)), 1e-300)
    return *_forward(gram, (pulls * covariance).sum(axis=1), total), pulls


def _comparable(values: Array) -> Array:
    """Among many classes, only the differences between outputs count."""
    return values - values.mean(axis=1, keepdims=True) if values.shape[1] > 1 else values


def _own_directions(model: FittedModel, y: Array, mean: float) -> Array:
    family = model.design.family
    if family.outputs > 1:
        return _comparable(np.eye(family.outputs)[y.astype(np.intp)])
    direction = np.sign(family.observed(y) - mean)
    if family.has_censoring:  # A life that was cut short by censoring may have been long.
        direction[(direction < 0) & (y[:, 1] == 0)] = 0
    return direction[:, None]


def _forward(gram: Array, pull: Array, total: float) -> tuple[list[int], list[float]]:
    """Forward selection with non-negative coefficients, from sums of products."""
    size = np.sqrt(np.maximum(np.diag(gram), 1e-300))
    gram, pull = gram / np.outer(size, size) + 1e-9 * np.eye(len(size)), pull / size

    def explained_by(some: list[int]) -> float:
        root = np.linalg.cholesky(gram[np.ix_(some, some)])
        target = np.linalg.solve(root, pull[some])
        coefficients, misfit = nnls(root.T, target)
        return float(target @ target - misfit**2) / total if coefficients.all() else 0.0

    chosen: list[int] = []
    explained = [0.0]
    while len(chosen) < _MOST:
        gains = [0.0 if j in chosen else explained_by([*chosen, j]) for j in range(len(size))]
        if max(gains) < explained[-1] + _LEAST_GAIN:
            break
        chosen.append(int(np.argmax(gains)))
        explained.append(max(gains))
    return chosen, explained[1:]


def _in_words(model: FittedModel, pull: Array) -> str:
    response = model.design.response
    if not isinstance(response, Classes) or response.family.is_ordered:
        return "up" if pull[0] > 0 else "down"
    return (
        f"to {quoted(response.by_code[pull.argmax() if len(pull) > 1 else int(pull[0] > 0)])}"
    )
