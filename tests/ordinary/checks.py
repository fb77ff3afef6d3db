"""What the plain call must achieve on an ordinary table."""

import warnings

import numpy as np

from stanrvm import RVMWarning, rvm
from tests.ordinary.tables import tables

#: For each figure, the range that passes.
LIMITS = {
    "error": (0, 1.3),
    "total": (-2, 2),
    "coverage": (0.85, 1),
    "mass": (0, 0.08),
}
#: No table's error may be above this.
WORST_ERROR = 2.0


def measure(case):
    """The figures of the plain call on one table, by expectation propagation.

    error: the RMSE to the true mean, over that of a Gaussian with constant noise.
    total: the training rows' predicted total less their own, in standard errors.
    coverage: the share of the new rows within their 90% intervals.
    mass: the largest gap between a pile's predicted share of the new rows and its own.
    """
    made = tables(case)
    new, clean = made.new, made.clean
    options = {"weights": made.weights, "engine": "ep", "draws": 125, "seed": 1}
    with warnings.catch_warnings(action="ignore", category=RVMWarning):
        fit = rvm(made.formula, made.training, **options)
        plainest = rvm(
            made.formula, made.training, family="gaussian", noise="constant", **options
        )
        band, gaps = fit.predict_interval(new), clean.weight * (fit.predict(clean) - clean.y)
        errors = [rmse(mean, made.truth) for mean in (band["mean"], plainest.predict(new))]
        masses = [abs(mass_on(fit, new, pile) - (new.y == pile).mean()) for pile in made.piles]
    return {
        "error": errors[0] / errors[1],
        "total": float(gaps.sum() / np.linalg.norm(gaps - gaps.mean())),
        "coverage": float(new.y.between(band.lower, band.upper).mean()),
        "mass": float(max(masses, default=0)),
        "settled": fit.diagnostics.ok,
        "family": fit.family,
    }


def rmse(predicted, truth):
    return float(np.sqrt(np.mean((predicted - truth) ** 2)))


def mass_on(fit, rows, value):
    below, at = fit.predict_cdf(rows, [value - 1e-6 * rows.y.std(), value]).mean()
    return at - below


def failures(figures):
    """The names of the figures that are out of their range."""
    return [name for name, (low, high) in LIMITS.items() if not low <= figures[name] <= high]
