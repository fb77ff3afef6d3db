import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import log_loss

from stanrvm import rvm
from stanrvm._api.fit import model_of
from stanrvm._approximation.psis import smoothed_weights
from stanrvm._engines.nuts import engine as nuts
from stanrvm._validation.loo import leave_one_out
from tests.examples import claims, fitted_probability, normal_features, responses, settings


@pytest.mark.study
def test_leave_one_out_matches_exact_refits():
    data = claims(40, seed=2)
    fit = rvm("y ~ x1", data, draws=4000, seed=1)
    rows = model_of(fit).design.rows
    model = model_of(fit).predictor.basis.problem(rows, model_of(fit).design.family)
    estimate, inside = leave_one_out(model_of(fit)).scores.mean, fit.predict_proba(data).fraud
    moved_most = np.argsort(-np.abs(estimate - inside))[:4]
    exact = []
    for row in moved_most:
        rest = model.reweighted(np.arange(40) != row, np.ones(39))
        w = nuts.fit(rest, fit.prior, settings(draws=2000)).draws.pooled_w
        exact.append(expit(w @ model.phi[row]).mean())
    np.testing.assert_allclose(estimate[moved_most], exact, atol=0.02)
    assert np.abs(inside[moved_most] - exact).min() > 0.03


@pytest.mark.filterwarnings("ignore:Pareto k")
def test_the_totals_follow_from_the_rows(fit, data):
    loo, is_fraud = fit.loo(), data.y == "fraud"
    assert -loo.elpd / 90 == pytest.approx(log_loss(is_fraud, loo.pointwise.probability))
    fitted = log_loss(is_fraud, fitted_probability(fit))
    assert loo.p_loo == pytest.approx(-loo.elpd - 90 * fitted)
    assert loo.p_loo > 0
    assert loo.pointwise.index.equals(data.index)
    assert loo.se == pytest.approx(np.sqrt(90) * loo.pointwise.elpd.std())


def test_a_row_that_cannot_be_left_out_by_reweighting_is_reported():
    data = responses(30)
    data.loc[16, ["x1", "cost"]] = 4, 20  # It has high leverage, and is far from the line.
    fit = rvm("cost ~ linear(x1)", data, family="gaussian", seed=1)
    reweighted, loo = leave_one_out(model_of(fit)), fit.loo()
    assert reweighted.pareto_k.argmax() == 16
    assert "above its limit on 1 row" in reweighted.caveat
    assert reweighted.caveat in loo.caveat or "would flatter" in loo.caveat
    assert loo.pointwise.elpd.idxmin() == 16


def test_equal_ratios_give_equal_weights():
    weight, k = smoothed_weights(np.zeros(100))
    np.testing.assert_allclose(weight, 0.01)
    assert k == 0


def test_a_tail_that_underflows_has_an_infinite_k_and_finite_weights():
    weight, k = smoothed_weights(np.random.default_rng(0).normal(size=4000) * 5000)
    assert weight.sum() == pytest.approx(1)
    assert k > 0.7


def test_the_largest_ratio_gets_the_largest_weight():
    ratios = np.random.default_rng(0).normal(size=1000)
    weight = smoothed_weights(ratios)[0]
    np.testing.assert_allclose(weight, np.exp(ratios) / np.exp(ratios).sum(), rtol=0.5)


def test_on_pure_noise_it_gains_nothing_over_the_mean(few_folds):
    rng = np.random.default_rng(0)
    table = normal_features(rng, 60, 40).assign(y=rng.normal(size=60))
    found = rvm("y ~ .", table, engine="evidence", seed=1).loo()
    best = stats.norm.logpdf(table.y, table.y.mean(), table.y.std()).sum()
    assert found.elpd < best + 4
    assert found.pointwise.pareto_k.isna().all() == ("would flatter" in str(found))
