"""The additive part: linear and spline terms, levels, thresholds and spectra."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV

from stanrvm import rvm
from stanrvm._families.bernoulli import Bernoulli
from stanrvm._kernel.default_learning import DefaultLearner
from stanrvm._kernel.derived import Spline
from stanrvm._kernel.scaling import Scaling
from tests.examples import normal_features, training_set

pytestmark = pytest.mark.filterwarnings("ignore:Predicting far")


def rmse(fit, new):
    return np.sqrt(np.mean((fit.predict(new) - new.y) ** 2))


def test_a_spline_has_no_linear_part_and_can_be_a_parabola():
    z, share = np.random.default_rng(0).normal(size=(500, 1)), np.full(500, 1 / 500)
    spline = Spline.learn(0, z[:, 0], share, 5)(z)
    line = np.c_[np.ones(500), z]
    np.testing.assert_allclose(line.T @ spline, 0, atol=1e-8)
    assert spline.var(axis=0).sum() == pytest.approx(1)
    inside = np.abs(z[:, 0]) < 2  # A natural spline is straight beyond its knots.
    both, parabola = np.c_[line, spline][inside], z[inside] ** 2
    assert (parabola - both @ np.linalg.lstsq(both, parabola)[0]).std() < 0.02


@pytest.mark.study
def test_three_features_among_many_are_found_and_so_are_a_hundred_that_all_matter():
    rng = np.random.default_rng(0)
    x, noise = normal_features(rng, 1_300, 100), 0.3 * rng.normal(size=1_300)
    few = x.assign(y=2 * np.sin(1.5 * x.x0) + x.x1**2 + x.x2 + noise)
    fit = rvm("y ~ .", few[:300], seed=1)
    assert set(fit.summary().kernel.index[:3]) == {"x0", "x1", "x2"}
    assert rmse(fit, few[300:]) < 1.15 * rmse(
        rvm("y ~ x0 + x1 + x2", few[:300], seed=1), few[300:]
    )
    every = x.assign(y=x.to_numpy() @ rng.normal(size=100) + noise)
    dense = rvm("y ~ .", every[:500], seed=1)
    assert rmse(dense, every[500:]) < 0.38


@pytest.mark.study
def test_hundreds_of_levels_each_get_their_effect():
    rng = np.random.default_rng(0)
    level = np.r_[np.arange(200), rng.integers(200, size=2_800)]
    data = pd.DataFrame({"g": level, "y": 1.5 * rng.normal(size=200)[level]})
    data["y"] += 0.3 * rng.normal(size=3_000)
    assert rmse(rvm("y ~ factor(g)", data[:2_000], seed=1), data[2_000:]) < 0.33


def test_a_threshold_is_as_sharp_as_the_rows_allow():
    rng = np.random.default_rng(0)
    x = normal_features(rng, 300, 3)
    data = x.assign(y=4 * (x.x0 > 0.5) + x.x1 + 0.3 * rng.normal(size=300))
    fit = rvm("y ~ .", data, engine="evidence", seed=1)
    sides = fit.predict(pd.DataFrame({"x0": [0.42, 0.58], "x1": 0, "x2": 0}))
    assert sides.tolist() == pytest.approx([0, 4], abs=0.3)


def spectrum_rmse_over_ridges(seed):
    rng, grid = np.random.default_rng(seed), np.linspace(0, 1, 60)
    bands = np.exp(-0.5 * ((grid - np.linspace(0, 1, 8)[:, None]) / 0.15) ** 2)
    amounts = rng.normal(size=(580, 8))
    x = (amounts * np.geomspace(1, 0.01, 8)) @ bands + 3 * rng.normal(size=(580, 1))
    x += 1e-4 * rng.normal(size=x.shape)
    data = pd.DataFrame(x).add_prefix("nm").assign(y=amounts[:, 6] + 0.1 * rng.normal(size=580))
    ridge = RidgeCV(np.logspace(-10, 2, 40)).fit(x[:80], data.y[:80])
    theirs = np.sqrt(np.mean((ridge.predict(x[80:]) - data.y[80:]) ** 2))
    return rmse(rvm("y ~ .", data[:80], seed=1), data[80:]) / theirs


@pytest.mark.study
def test_a_faint_band_in_a_spectrum_is_read_as_well_as_ridge_regression_reads_it():
    assert np.mean([spectrum_rmse_over_ridges(seed) for seed in range(10)]) < 1.05


@pytest.mark.slow
def test_the_scales_of_hundreds_of_correlated_features_settle():
    """Each sees the same evidence for the factor that they share, so all step the same way."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(100, 3))
    x = factors @ rng.normal(size=(3, 600)) + 0.7 * rng.normal(size=(100, 600))
    data = training_set(x, 1.0 * (rng.logistic(size=100) < 2 * factors[:, 0]), Bernoulli())
    learner = DefaultLearner(Scaling.learn(data.rows, data.layout, robust=True), data, None)
    learner.learn()
    assert np.abs(learner.scales[0].step).mean() < 0.1
