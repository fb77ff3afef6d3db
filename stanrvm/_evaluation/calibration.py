"""Logistic recalibration: the outcome regressed on the logit of its predicted probability.

Errors are Wald's. `unit` is the weight of one independent observation of each outcome.
"""

import numpy as np
import pandas as pd
from scipy import special

from .._support.arrays import Array, weighted_quantiles

NAMES = ("calibration_slope", "calibration_intercept")
#: A bound that keeps probabilities of 0 and 1 finite; a guard on Newton's steps; and the points
#: of a curve that looks smooth.
_LARGEST_LOGIT, _STEPS, _POINTS = 30.0, 60, 100
#: The smooth curve's knots, as quantiles, and the prior sd of each term, in logits.
_KNOTS, _PRIOR_SD = (0.05, 0.35, 0.65, 0.95), 5.0


def _logit(p: Array) -> Array:
    return np.clip(special.logit(np.clip(p, 0, 1)), -_LARGEST_LOGIT, _LARGEST_LOGIT)


def _regression(
    x: Array, offset: Array, y: Array, weight: Array, unit: Array, ridge: float = 0
) -> tuple[Array, Array]:
    """The coefficients and their covariance, by Newton's method with step halving."""
    size = np.average(unit[y.astype(np.intp)], weights=weight)
    weight, penalty, beta = weight / size, ridge * np.eye(x.shape[1]), np.zeros(x.shape[1])

    def loss(at: Array) -> float:
        signed = (1 - 2 * y) * (offset + x @ at)
        return float(weight @ np.logaddexp(0, signed) + ridge * at @ at / 2)

    for _ in range(_STEPS):
        p = special.expit(offset + x @ beta)
        inverse = np.linalg.pinv((x.T * (weight * p * (1 - p))) @ x + penalty)
        step, now = inverse @ (x.T @ (weight * (y - p)) - ridge * beta), loss(beta)
        while loss(beta + step) > now and np.abs(step).max() > 1e-10:
            step /= 2
        beta = beta + step
        if np.abs(step).max() < 1e-9:
            break
    # Where the outcomes were sampled unequally, each one's rows vary by their own unit.
    variance = weight * p * (1 - p) * (unit[1] * (1 - p) + unit[0] * p) / size
    return beta, inverse @ ((x.T * variance) @ x + penalty) @ inverse


def slope_and_intercept(
    y: Array, p: Array, weight: Array, unit: Array
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Estimates and draws. The intercept is with the slope held at 1: calibration in the large.

    The slope is undefined if the probabilities separate the outcomes.
    """
    y, logit, weight = (values[weight > 0] for values in (y, _logit(p), weight))
    found, ones = np.full((2, 2), np.nan), np.ones((len(y), 1))
    events, others = logit[y == 1], logit[y == 0]
    if len(events) and len(others):
        beta, covariance = _regression(ones, logit, y, weight, unit)
        found[1] = beta[0], np.sqrt(covariance[0, 0])
        if events.min() < others.max() and others.min() < events.max():
            centred = (logit - logit.mean()) / logit.std()
            beta, covariance = _regression(np.c_[ones, centred], 0 * y, y, weight, unit)
            found[0] = np.array([beta[1], np.sqrt(covariance[1, 1])]) / logit.std()
    normal = special.ndtri((np.arange(20_000) + 0.5) / 20_000)
    return (
        dict(zip(NAMES, found[:, 0], strict=True)),
        {name: mean + se * normal for name, (mean, se) in zip(NAMES, found, strict=True)},
    )


def smooth_curve(y: Array, p: Array, weight: Array, unit: Array, prob: float) -> pd.DataFrame:
    """The calibration curve, `observed` with `lower` and `upper` against `predicted`, by a
    restricted cubic spline.
    """
    logit = _logit(p)
    # Events get half the mass, so that the knots follow a rare class.
    mass = weight * (1 + y * weight.sum() / max(weight @ y, 1e-300))
    knots = np.unique(weighted_quantiles(logit, mass, np.array(_KNOTS)))
    low, high = np.quantile(logit, [0.005, 0.995])
    grid = np.linspace(low, high, _POINTS)
    x, along = (_spline(values, knots) for values in (logit, grid))
    mean, sd = x.mean(axis=0), x.std(axis=0) + 1e-12
    x, along = (np.c_[np.ones(len(values)), (values - mean) / sd] for values in (x, along))
    beta, covariance = _regression(x, logit, y, weight, unit, _PRIOR_SD**-2)
    centre = grid + along @ beta
    reach = special.ndtri((1 + prob) / 2) * np.sqrt(((along @ covariance) * along).sum(axis=1))
    curves = np.c_[grid, centre, centre - reach, centre + reach]
    return pd.DataFrame(
        special.expit(curves), columns=["predicted", "observed", "lower", "upper"]
    )


def _spline(values: Array, knots: Array) -> Array:
    """The columns of a natural cubic spline, which is linear beyond the outer knots."""
    cubes = np.maximum(values[:, None] - knots, 0) ** 3
    pieces = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.c_[values, pieces[:, :-1] - pieces[:, -1:]]
