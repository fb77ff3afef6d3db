"""From linear predictors to a prediction in ONNX, as `Conditional.point` makes it."""

import numpy as np

from .._basis.noise_basis import MEAN
from .._families.family import Family
from .._families.flexible import mean_table
from .._families.ordinal import cutpoints
from .._families.power_transform import PowerTransform
from .._families.transformed import mean_quadrature
from .._onnx.basis import scaled
from .._onnx.encoder import Encoded
from .._onnx.graph import Tensor
from .._support.arrays import Array
from .predictor import LARGEST_LOG_RATIO, Predictor
from .terms.groups import GroupEffects

#: The log of a mean life over exp(eta) is interpolated between these values of the dispersion.
_DISPERSIONS = np.linspace(0, 20, 20_001)


def prediction(predictor: Predictor, rows: Encoded) -> Tensor:
    """Each row's probabilities or mean response."""
    main, bounds = next(iter(predictor.parts.values())), predictor.response.bounds
    means = _means(main, main.family, main.seen_in_graph(rows), main.link_in_graph(rows))
    means = predictor.combined_in_graph(means, rows)
    if np.isfinite([bounds.low, bounds.high]).any():
        means = means.clip(bounds.low, bounds.high)
    return means.median(predictor.draws) if main.family.has_censoring else means.mean(1)


def _means(predictor: Predictor, family: Family, rows: Encoded, eta: Tensor) -> Tensor:
    if family.link == "identity":
        return eta
    groups = predictor.term(GroupEffects)
    point_eta = groups.over_new_groups_in_graph(eta, rows, family) if groups else eta
    if quadrature := mean_quadrature(family, predictor.aux):
        transform, steps, weights = quadrature
        sd = row_dispersion(predictor, rows, eta)
        return (_inverse(transform, point_eta + sd * steps) * weights).sum()
    if table := mean_table(family, predictor.aux):
        return tabulated(point_eta, *table).bounded_exp()
    if family.link == "log":
        return (point_eta + _log_mean_ratio(predictor, family, rows, eta)).bounded_exp()
    if family.is_ordered:
        at_most = (cutpoints(family, predictor.aux) - eta).expit()
        identity = np.eye(family.class_count)
        return at_most @ (identity[:-1] - identity[1:]) + identity[-1]
    if family.outputs == 1:
        return eta.expit()
    if family.has_independent_outputs:
        return eta.expit() / eta.expit().sum()
    return eta.apply("Softmax")


def _log_mean_ratio(
    predictor: Predictor, family: Family, rows: Encoded, eta: Tensor
) -> Tensor | np.ndarray:
    """Under a log link, the log of the mean less eta. ONNX lacks the gamma function."""
    if predictor.noise is None or family.dispersion is None:
        return np.log(family.mean(np.zeros(len(predictor.w)), predictor.aux))[:, None]
    table = np.log(family.mean(0 * _DISPERSIONS, {family.dispersion.name: _DISPERSIONS}))
    if not table.any():
        return np.zeros(1)
    return tabulated(row_dispersion(predictor, rows, eta), _DISPERSIONS, table[:, None])


def tabulated(values: Tensor, grid: Array, table: Array) -> Tensor:
    """A function that is linear between the points of an even grid, and beyond its ends.

    `table` is (point, draw), or has one column for every draw.
    """
    place = (values - grid[0]) / (grid[1] - grid[0])
    below = place.is_nan().where(0, place).clip(0, len(grid) - 2).apply("Floor")
    at = below + len(grid) * np.arange(table.shape[1])[:, None]
    low, high = (side.looked_up(table.T.ravel()) for side in (at, at + 1))
    return low + (place - below) * (high - low)


def row_dispersion(predictor: Predictor, rows: Encoded, eta: Tensor) -> Tensor:
    assert predictor.family.dispersion
    typical = eta.graph.constant(predictor.aux[predictor.family.dispersion.name][:, None])
    if (noise := predictor.noise) is None:
        return typical
    sources = eta.graph.joined([scaled(noise.scaling, rows.x), eta.mean(1)])
    columns = sources.take(noise.source).clip(noise.low, noise.high) - noise.centre
    columns = (rows.unknown.take(noise.term) * (noise.source != MEAN)).where(0, columns)
    logs = (columns @ predictor.noise_weights).reshaped(0, -1, 1)
    return typical * logs.clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO).apply("Exp")


def _inverse(transform: PowerTransform, z: Tensor) -> Tensor:
    (bottom, top), (below, above), z = (
        transform.knees,
        transform.inverse_slopes,
        transform.sign * z,
    )
    inside, power = z.clip(bottom, top), transform.power
    distance, beyond = (
        inside.apply("Pow", 1 / power) if power else inside.apply("Exp"),
        z - inside,
    )
    distance += below * beyond.apply("Min", 0) + above * beyond.apply("Max", 0)
    return transform.origin + transform.sign * distance
