"""Learning how each strong feature's curve may go on past the data, from how rough it has been.

A local linear trend is fitted to the feature's partial residuals. For most features that only
widens the intervals about the kernel's own extrapolation. For a time it makes the forecast too,
since a kernel's curve would return to its long-run trend, and a drifting level does not.

Classes get this only for a time. Where they are well separated the rows say nothing of
roughness, and its prior alone would flatten the probabilities just past the data. Nor does
a kernel that the user named get more, since it says itself how rough a curve is.
"""

import numpy as np

from .._approximation.local_trend import LocalTrend
from .._basis.feature_block import whole_kernel
from .._kernel.fitted_kernel import UserKernel
from .._model.rows import Rows
from .._predictive.predictor import Predictor
from .._predictive.terms.continuation import Continuation
from .._support.arrays import Array, are_whole
from .._support.disclosure import off_single_rows

#: Bounds on the time: the strongest features that are taken, beside any dates; and the rows,
#: for a time and for any other feature.
_MOST_FEATURES, _ROWS_FOR_TIME, _ROWS = 5, 20_000, 1_000
#: The residuals are averaged in this many bins. A time also has its last values one by one.
_BINS, _LAST_VALUES = 50, 150
#: Fewer distinct values show no curve. A number needs the second count to be taken for a time.
_FEWEST_VALUES, _FEWEST_TIMES = 5, 30
#: Evenly spaced numbers are a time if the level drifts with this probability.
_DRIFTS = 0.95
#: A smooth curve tends to go on bending the same way, which takes it further from its tangent
#: than a slope that wanders at random. This factor on that part's sd was chosen on the smooth
#: curves of benchmarks/intervals.py and on the bundled cracks.
_STEADY_BEND = 2.3
#: The powers of the distance that `LocalTrend.forecasts` are for.
_POWERS = np.array([0, 0.5, 1, 1.5])


def continuation_of(predictor: Predictor, rows: Rows) -> Continuation | None:
    """Learn how the prediction goes on past the data.

    `rows` are the training rows. The paper's raw basis is left as the paper has it.
    """
    if predictor.kernel_block.is_raw or not (features := _features(predictor)):
        return None
    scaling, rng = predictor.kernel_block.scaling, np.random.default_rng(3)
    rows = rows.merged(predictor.encoder.layout)[0]
    size, is_own_kernel = (
        len(predictor.w),
        isinstance(predictor.kernel_block.kernel, UserKernel),
    )
    only_times = predictor.family.has_classes or is_own_kernel
    columns: list[tuple[float, ...]] = []
    weights, times = [], []
    for k in features:
        j = scaling.columns[k]
        known = rows.take(~rows.unknown[:, predictor.encoder.layout.term[j]])
        if len(values := np.unique(known.x[:, j])) < _FEWEST_VALUES:
            continue
        limits = off_single_rows(values[[0, -1]], known.x[:, j])
        low, high = scaling(_with_value(known, j, limits).x)[:, k]
        is_date = j in predictor.encoder.trend_columns
        may_be_time = is_date or _are_evenly_spaced(values)
        if only_times and not may_be_time:
            continue
        trends = _trends(predictor, known, k, limits[1], 1, in_detail=may_be_time)
        if is_date or (may_be_time and max(trend.drifts for trend in trends) > _DRIFTS):
            times.append((j, *limits))
            backwards = _trends(predictor, known, k, limits[0], -1, in_detail=True)
            for ends, fitted in (((-np.inf, high), trends), ((low, np.inf), backwards)):
                columns += [(k, *ends, power) for power in _POWERS]
                weights.append(
                    np.stack([trend.forecasts(size, rng) for trend in fitted], axis=2)
                )
        elif not only_times:
            columns += [(k, low, high, power) for power in _POWERS[1:]]
            drawn = np.stack([trend.forecasts(size, rng)[1:] for trend in trends], axis=2)
            drawn[-1] *= _STEADY_BEND
            weights.append(drawn - drawn.mean(axis=1, keepdims=True))
    if not columns:
        return None
    source, lows, highs, powers = np.array(columns).T
    held, earliest, latest = np.reshape(times, (-1, 3)).T
    return Continuation(
        scaling,
        source.astype(np.intp),
        lows,
        highs,
        powers,
        np.vstack(weights),
        held.astype(np.intp),
        earliest,
        latest,
    )


def _features(predictor: Predictor) -> list[int]:
    """Their positions among the kernel's scaled features. A date's cycles have no ends."""
    encoder, columns = predictor.encoder, predictor.kernel_block.scaling.columns
    layout, trends = encoder.layout, np.isin(columns, encoder.trend_columns)
    is_of_date = np.isin(np.array(layout.terms)[layout.term], list(encoder.calendars))
    is_number = ~(layout.indicator | layout.pooled | is_of_date)[columns]
    found = whole_kernel(predictor.basis).hyperparameters()
    order = np.argsort(-found.get("strength", np.zeros(len(columns))), kind="stable")
    return [*np.flatnonzero(trends), *order[is_number[order]][:_MOST_FEATURES]]


def _are_evenly_spaced(values: Array) -> bool:
    steps = np.diff(values)
    return len(values) >= _FEWEST_TIMES and are_whole((steps / steps.min()).round(3))


def _with_value(rows: Rows, j: int, values: Array) -> Rows:
    """The first rows, one for each value, with those as feature column j."""
    first = rows.take(np.arange(len(values)))
    first.x[:, j] = values
    return first


def _trends(
    predictor: Predictor, rows: Rows, k: int, end: float, sign: int, *, in_detail: bool
) -> list[LocalTrend]:
    """Fit a local linear trend to each output's partial residuals, relative to the fit at
    `end`.
    """
    scaling, one = predictor.kernel_block.scaling, predictor.in_sample.at_posterior_mean()
    j, most = scaling.columns[k], _ROWS_FOR_TIME if in_detail else _ROWS
    order = np.lexsort((predictor.family.observed(rows.y), sign * rows.x[:, j]))
    rows = rows.take(order[(len(rows) - 1) % (step := 1 + len(rows) // most) :: step])
    given = one.given(rows)
    eta = given.eta.reshape(len(rows), -1)
    at_end = one.link(_with_value(rows, j, np.full(len(rows), end))).reshape(eta.shape)
    score, curvature = given.derivatives(rows.y, eta)
    places = sign * scaling(rows.x)[:, k]
    bins = _bins(places, in_detail=in_detail)
    trends = []
    for change, row_score, row_curvature in zip(
        (eta - at_end).T, score.T, curvature.T, strict=True
    ):
        weight = rows.weight * np.maximum(row_curvature, 1e-6 * row_curvature.mean() + 1e-300)
        precisions = np.bincount(bins, weight)
        centres = np.bincount(bins, weight * places) / precisions
        values = np.bincount(bins, weight * change + rows.weight * row_score) / precisions
        trends.append(LocalTrend.of(centres, values, precisions))
    return trends


def _bins(places: Array, *, in_detail: bool) -> Array:
    """The bin of each of some rising places, from 0."""
    rank = np.unique(places, return_inverse=True)[1]
    binned = max(rank.max() + 1 - (_LAST_VALUES if in_detail else 0), 1)
    bins = np.where(rank < binned, rank * _BINS // binned, _BINS + rank)
    return np.unique(bins, return_inverse=True)[1]
