import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

from stanrvm import RVMWarning, rvm
from stanrvm._engines import nuts
from stanrvm._importance import smoothed_weights
from tests.examples import claims, fitted_probability, settings


def test_leave_one_out_matches_exact_refits():
    data = claims(40, seed=2)
    fit = rvm("y ~ x1", data, draws=4000, seed=1)
    rows = fit._design.rows
    model = fit._basis.likelihood(rows, fit._design.family)
    estimate, inside = fit._left_out.scores.mean, fit.predict_proba(data).fraud
    moved_most = np.argsort(-np.abs(estimate - inside))[:4]
    exact = []
    for row in moved_most:
        rest = model.reweighted(np.arange(40) != row, np.ones(39))
        w = nuts.fit(rest, fit.prior, settings(draws=2000)).draws.pooled_w
        exact.append(expit(w @ model.phi[row]).mean())
    np.testing.assert_allclose(estimate[moved_most], exact, atol=0.02)
    assert np.abs(inside[moved_most] - exact).min() > 0.03


@pytest.mark.filterwarnings("ignore:Pareto k")
def test_evaluate_with_no_data_is_leave_one_out_and_says_so(fit, data):
    result, loo = fit.evaluate(), fit.loo()
    assert result.leave_one_out
    assert "leave-one-out" in str(result)
    assert "leave-one-out" not in str(fit.evaluate(data))
    assert result.overall.log_loss == pytest.approx(-loo.elpd / 90)
    assert result.overall.log_loss > fit.evaluate(data).overall.log_loss
    fitted = log_loss(data.y == "fraud", fitted_probability(fit))
    assert loo.p_loo == pytest.approx(90 * (result.overall.log_loss - fitted))
    assert loo.pointwise.index.equals(data.index)
    assert loo.se == pytest.approx(np.sqrt(90) * loo.pointwise.elpd.std())


def test_a_row_that_cannot_be_left_out_by_reweighting_is_reported(data):
    weights = np.where(data.x1 == data.x1[data.y == "fraud"].min(), 30, 1)
    fit = rvm("y ~ x1", data, weights=weights, seed=1)
    with pytest.warns(RVMWarning, match="Pareto k is above its limit"):
        assert fit.loo().pareto_k.argmax() == weights.argmax()
    assert "Pareto k" in str(fit.evaluate())


def test_equal_ratios_give_equal_weights():
    weight, k = smoothed_weights(np.zeros(100))
    np.testing.assert_allclose(weight, 0.01)
    assert k == 0
