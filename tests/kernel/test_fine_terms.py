import numpy as np
import pytest

from stanrvm import rvm
from stanrvm._api.fit import model_of
from stanrvm._kernel.derived import PiecewiseLinear, Spline
from tests.examples import (
    normal_features,
)

EP = {"engine": "ep", "seed": 1, "draws": 50}


def fine_terms(fit):
    return [n for n in model_of(fit).predictor.basis.labels if n.startswith(("walk", "bump"))]


def test_a_walks_increments_have_a_variance_in_proportion_to_the_distance():
    knots, values = np.array([0.0, 1, 3, 7]), np.linspace(0, 7, 50)
    walk = PiecewiseLinear.walk(0, knots, values, np.full(50, 0.02))
    rises = np.diff(walk(knots[:, None]), axis=0)
    np.testing.assert_allclose(rises @ rises.T, walk.rate * np.diag([1, 2, 4]), atol=1e-12)
    assert walk(values[:, None]).var(axis=0).sum() == pytest.approx(1)


def test_a_splines_diffusion_is_that_of_an_integrated_walk():
    """Less its line, such a process of rate r has the mean variance r R^3 / 420
    over a range R."""
    values = np.linspace(0, 2, 2_000)
    factor, power = Spline.learn(0, values, np.full(2_000, 1 / 2_000), 5).diffusion
    assert (3 * factor * 2**3 / 420, power) == pytest.approx((1, 3), rel=0.05)


def test_values_with_effects_of_their_own_are_learnt():
    rng = np.random.default_rng(0)
    code, own = rng.integers(0, 40, 800), rng.normal(size=40)
    fit = rvm("y ~ code", {"code": code, "y": own[code] + rng.normal(0, 0.7, 800)}, **EP)
    assert np.std(fit.predict({"code": np.arange(40)}) - own) < 0.25


def test_smooth_curves_and_noise_seldom_get_any():
    found = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        table = normal_features(rng, 300, 4)
        table["y"] = seed % 2 * np.sin(table.x0) + rng.normal(0, 0.5, 300)
        found += bool(fine_terms(rvm("y ~ .", table, family="gaussian", **EP)))
    assert found <= 1
