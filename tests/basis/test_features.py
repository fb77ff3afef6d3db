"""Each feature's own columns: their scales, thresholds, spectra, and the size of the basis."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.linear_model import RidgeCV
from stanrvm._approximation.linear_model import LinearModel

from stanrvm import RBF, RVMWarning, rvm
from stanrvm._api.fit import model_of
from stanrvm._basis import selection
from stanrvm._kernel.derived import Spline
from stanrvm._kernel.scales import Kind
from stanrvm._training.train import retrain
from tests.examples import normal_features

pytestmark = pytest.mark.filterwarnings("ignore:Predicting far")


def rmse(fit, new):
    return np.sqrt(np.mean((fit.predict(new) - new.y) ** 2))


@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
def test_a_linear_model_is_the_same_by_its_rows_or_its_columns(shape):
    rng = np.random.default_rng(0)
    x, t = rng.normal(size=shape), rng.normal(size=shape[0])
    model, covariance = LinearModel(x, t), np.linalg.inv(np.eye(shape[1]) + x.T @ x)
    np.testing.assert_allclose(model.mean, covariance @ x.T @ t)
    np.testing.assert_allclose(model.weights(t[:, None])[:, 0], model.mean)
    np.testing.assert_allclose(model.leverage(), np.diag(x @ covariance @ x.T))
    np.testing.assert_allclose(model.covariances(np.array([[2, 3]]))[0], covariance[2:4, 2:4])
    np.testing.assert_allclose(model.solve(x), np.linalg.solve(np.eye(len(x)) + x @ x.T, x))


@pytest.mark.parametrize("estimate", [0.3, 2.5, 40.0])
def test_a_matched_scale_gives_the_posterior_mean_that_quadrature_does(estimate):
    """One weight, seen once with unit noise. Its log scale is Normal(-0.2, sd 1.5 and 0.5)."""
    kind, now = Kind([np.array([0])], 1.0, 0.5), np.array([0.7])
    found = kind.posterior(now, [LinearModel(now[None], np.array([estimate]))], np.array([0]))
    log_scale = np.linspace(-12, 8, 4_001)
    variance = np.exp(2 * log_scale)
    logs = stats.norm.logpdf(log_scale, -0.2, np.hypot(1.5, 0.5))
    chances = special.softmax(logs + stats.norm.logpdf(estimate, 0, np.sqrt(1 + variance)))
    means = estimate * variance / (1 + variance)
    matched = (now * np.exp(found.step)) ** 2
    assert estimate * matched / (1 + matched) == pytest.approx(chances @ means, rel=1e-3)
    sd = np.sqrt(chances @ (means - chances @ means) ** 2)
    assert found.moves[0] * now / (1 + now**2) == pytest.approx(sd, rel=1e-2)


def test_a_curve_has_no_line_in_it_and_can_be_a_parabola():
    z, share = np.random.default_rng(0).normal(size=(500, 1)), np.full(500, 1 / 500)
    bends = Spline.learn(0, z[:, 0], share, 5)(z)
    line = np.c_[np.ones(500), z]
    np.testing.assert_allclose(line.T @ bends, 0, atol=1e-8)
    assert bends.var(axis=0).sum() == pytest.approx(1)
    inside = np.abs(z[:, 0]) < 2  # A natural spline is straight beyond its knots.
    both, parabola = np.c_[line, bends][inside], z[inside] ** 2
    assert (parabola - both @ np.linalg.lstsq(both, parabola)[0]).std() < 0.02


@pytest.mark.slow
def test_three_features_among_many_are_found_and_tau_says_that_the_problem_is_sparse():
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
    assert fit.draws().tau.mean() > 2 * dense.draws().tau.mean()
    assert (
        fit.draws()["alpha[line(x2)]"].median() < fit.draws()["alpha[line(x50)]"].median() / 1e3
    )


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_faint_band_in_a_spectrum_is_read_as_well_as_ridge_regression_reads_it():
    rng, grid = np.random.default_rng(0), np.linspace(0, 1, 60)
    bands = np.exp(-0.5 * ((grid - np.linspace(0, 1, 8)[:, None]) / 0.15) ** 2)
    amounts = rng.normal(size=(580, 8))
    x = (amounts * np.geomspace(1, 0.01, 8)) @ bands + 3 * rng.normal(size=(580, 1))
    x += 1e-4 * rng.normal(size=x.shape)
    data = pd.DataFrame(x).add_prefix("nm").assign(y=amounts[:, 6] + 0.1 * rng.normal(size=580))
    ridge = RidgeCV(np.logspace(-10, 2, 40)).fit(x[:80], data.y[:80])
    theirs = np.sqrt(np.mean((ridge.predict(x[80:]) - data.y[80:]) ** 2))
    assert rmse(rvm("y ~ .", data[:80], seed=1), data[80:]) < 1.05 * theirs


def rough(rows):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(-3, 3, (rows, 2)), columns=["a", "b"])
    return x.assign(y=np.sin(3 * x.a) * np.sin(3 * x.b) + 0.05 * rng.normal(size=rows))


@pytest.mark.slow
def test_the_centres_are_doubled_while_that_helps_and_at_the_limit_there_is_a_warning(
    monkeypatch,
):
    options = {"kernel": RBF(0.2), "draws": 50, "control": {"step_up": False}, "seed": 1}
    with pytest.warns(RVMWarning, match="unhealthy"):
        fit = rvm("y ~ a + b", rough(700), **options)
    assert len(fit.relevance_vectors) > 150
    monkeypatch.setattr(selection, "_MOST_GROWN", 150)
    with pytest.warns(RVMWarning) as caught:
        short = model_of(rvm("y ~ a + b", rough(700), **options))
    assert "basis is too small for these rows: it has 150" in str(caught[0].message)
    assert retrain(short.spec, short.design).predictor.kernel_block.size == 150  # Silently.
