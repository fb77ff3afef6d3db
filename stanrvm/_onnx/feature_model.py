"""The model of the features in ONNX: each function does as its namesake in `FeatureModel`."""

import numpy as np

from .._design.factors import Factors
from .._design.feature_model import (
    IMPUTATIONS,
    KNOTS,
    LEAST_SHARE,
    WIDEST_SCORE,
    FeatureModel,
    ramps,
)
from .graph import Tensor


def filled_and_imputed(
    model: FeatureModel, x: Tensor, unknown: Tensor
) -> tuple[Tensor, Tensor]:
    """The rows with their fills, and their imputations along the second axis."""
    is_open = (unknown.take(model.term) * model.is_filled).where(1, 0)
    drawn = _drawn(model, x, is_open)
    filled, imputed = (is_open.where(values, x) for values in (drawn.mean(1), drawn))
    return is_open.where(_products(model, filled), x), is_open.where(
        _products(model, imputed), x
    )


def _drawn(model: FeatureModel, x: Tensor, is_open: Tensor) -> Tensor:
    middles, widths = ramps(model.knots)
    scores = (((x - middles) / widths + 0.5).clip(0, 1).mean(1) - model.centre) / model.unit
    mean, variance = _given(model.factors, scores, 1 - is_open)
    places = 0.5 + (mean + variance.apply("Sqrt") * model.steps) / (2 * WIDEST_SCORE)
    shares = (mean * model.unit + model.centre).clip(LEAST_SHARE, 1)
    starts = 0 * shares
    for category in sorted(set(model.category.tolist()) - {-1}):
        is_level = x.graph.constant(model.category == category)
        levels = shares * is_level / (shares * is_level).sum()
        shares = is_level.where(levels, shares)
        starts += is_level * levels.apply("CumSum", x.graph.whole(2), exclusive=1)
    low, high = (IMPUTATIONS * end - model.strata for end in (starts, starts + shares))
    overlaps = high.clip(0, 1) - low.clip(0, 1)
    places = x.graph.constant(model.is_share).where(overlaps, places).clip(0, 1) * (KNOTS - 1)
    below = places.apply("Floor")
    at = below + KNOTS * np.arange(len(model.term))
    rises = np.diff(model.knots, axis=0, append=model.knots[-1:])
    return at.looked_up(model.knots.T.ravel()) + (places - below) * at.looked_up(
        rises.T.ravel()
    )


def _given(factors: Factors, scores: Tensor, is_seen: Tensor) -> tuple[Tensor, Tensor]:
    loadings, weight = factors.loadings, is_seen / factors.unique
    size = loadings.shape[1]
    gains = _inverse((weight * loadings.T) @ loadings + np.eye(size), size) @ loadings.T
    pulls = (weight * (scores - factors.mean)) @ loadings
    return pulls.apply("MatMul", gains) + factors.mean, (gains * loadings.T).sum(
        1
    ) + factors.unique


def _inverse(matrix: Tensor, size: int) -> Tensor:
    """Invert each row's positive definite matrix by the sweep operator, as ONNX has
    no inverse."""
    for k, unit in enumerate(np.eye(size)):
        row = matrix.take(k, 1)
        matrix -= (matrix.take(k) - unit[:, None]) * ((row - unit) / row.take(k))
    return 2 * np.eye(size) - matrix


def _products(model: FeatureModel, x: Tensor) -> Tensor:
    padded = x.graph.joined([x, 0 * x.take(0) + 1])
    product = padded.take(model.sources[0])
    for columns in model.sources[1:]:
        product *= padded.take(columns)
    return product
