"""The factorised posterior of a softmax, and tempering."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss

from stanrvm import load, rvm
from stanrvm._approximation.draws import propagated_draws
from stanrvm._approximation.factorised_softmax import factorised
from stanrvm._families.categorical import Categorical
from stanrvm._predictive.terms.tempering import Tempering
from tests.examples import problem_of


def test_the_factorised_posterior_predicts_as_the_joint_one_does():
    rng = np.random.default_rng(0)
    phi = np.c_[np.ones(300), rng.normal(size=(300, 5))]
    y = (phi @ rng.normal(0, 0.6, (6, 4)) + rng.gumbel(size=(300, 4))).argmax(axis=1)
    problem = problem_of(phi, y.astype(float), np.ones(300), Categorical(4))
    joint = propagated_draws(problem, 2.0, 2)[0].w[0].mean(axis=0).reshape(6, 4)
    found = softmax(factorised(problem, 2.0).fitted, axis=1)
    np.testing.assert_allclose(found, softmax(phi @ joint, axis=1), atol=0.02)


@pytest.mark.parametrize(("overstated", "is_tempered"), [(1, False), (10, True)])
def test_only_a_spread_that_exceeds_the_errors_is_cut(overstated, is_tempered):
    rng = np.random.default_rng(0)
    mean = 4 * rng.normal(size=(400, 5))
    y = (mean + rng.normal(size=mean.shape) + rng.gumbel(size=mean.shape)).argmax(axis=1)
    found = Tempering.of(y, np.ones(400), mean, np.full(mean.shape, overstated**2))
    assert (found is not None and found.spread <= 0.35) == is_tempered


@pytest.mark.slow
def test_the_plain_call_does_not_sample_a_wide_table_of_separable_classes():
    rng, y = np.random.default_rng(1), np.arange(100) % 6
    x = 0.35 * rng.normal(size=(6, 300))[y] + rng.normal(size=(100, 300))
    table = pd.DataFrame(x).add_prefix("x").assign(y=[f"class {k}" for k in y])
    assert "since NUTS would take minutes" in str(rvm("y ~ .", table, seed=1, draws=50))


def test_a_sampled_fit_saves_each_draw_once_and_rounded(tmp_path):
    rng, y = np.random.default_rng(1), np.arange(120) % 5
    table = pd.DataFrame({"x": y + rng.normal(size=120), "y": [f"class {k}" for k in y]})
    fit = rvm("y ~ x", table, seed=1)
    fit.save(path := tmp_path / "fit.rvm")
    with zipfile.ZipFile(path) as archive:
        stored = json.loads(archive.read("manifest.json"))["fit"]
    (_, blob), (_, same) = (
        w["$rounded"]
        for w in (
            stored["posterior"]["draws"]["w"],
            stored["predictor"]["parts"][0]["terms"][0]["w"],
        )
    )
    assert blob == same


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_wide_table_is_predicted_about_as_well_as_by_ridge_regression_and_saves_small(
    tmp_path,
):
    rng, y = np.random.default_rng(1), np.arange(600) % 5
    x = 0.4 * rng.normal(size=(5, 150))[y] + rng.normal(size=(600, 150))
    table = pd.DataFrame(x).add_prefix("x").assign(y=[f"class {k}" for k in y])
    fit = rvm("y ~ .", table[:60], engine="ep", seed=1, draws=250)
    ridge = LogisticRegressionCV(scoring="neg_log_loss", max_iter=999).fit(x[:60], y[:60])
    p = fit.predict_proba(table[60:])
    assert log_loss(y[60:], p) < 1.1 * log_loss(y[60:], ridge.predict_proba(x[60:]))
    assert "Tempered" in str(fit)
    fit.save(path := tmp_path / "fit.rvm")
    assert path.stat().st_size < 8 * fit.draws().size / 2
    pd.testing.assert_frame_equal(load(path).predict_proba(table[60:]), p)
