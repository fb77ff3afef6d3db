import numpy as np
import pandas as pd
import pytest
from scipy.special import entr, rel_entr
from sklearn.linear_model import LogisticRegression

from stanrvm import RVMWarning
from stanrvm._api.fit import model_of
from stanrvm._sparsity import projection
from tests.examples import fitted_probability, quick


def test_with_enough_vectors_the_uncertainty_is_all_kept(fit, data):
    fit = fit.update(draws=1_000)
    np.testing.assert_allclose(
        fit.sparsify(30).predict_interval(data), fit.predict_interval(data), atol=0.05
    )


def test_the_projection_is_a_logistic_fit_to_the_full_models_probabilities(fit):
    sparse, target = fit.sparsify(3), fitted_probability(fit)
    columns = model_of(sparse).predictor.basis(model_of(fit).design.rows)[:, 1:]
    soft = LogisticRegression(C=np.inf, tol=1e-10, max_iter=1000).fit(
        np.vstack([columns, columns]), [1] * 90 + [0] * 90, np.r_[target, 1 - target]
    )
    best = rel_entr(np.c_[1 - target, target], soft.predict_proba(columns)).sum(axis=1).mean()
    assert fit.sparsity_path(most=3).kl[3] == pytest.approx(best, rel=1e-3)
    assert fitted_probability(sparse).mean() == pytest.approx(target.mean(), abs=1e-3)


@pytest.mark.study
def test_a_faint_signal_is_not_chased_past_a_fiftieth_of_the_log_loss():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(150, 8))).assign(y=rng.random(150) < 0.3)
    fit = quick("bernoulli", "nuts", data, ".", basis="auto")
    path = fit.sparsity_path()
    size = len(fit.sparsify().relevance_vectors)
    assert path.explained[size] < 0.95
    assert path.kl[size] <= 0.02 * entr(fit.predict_proba(data)).sum(axis=1).mean()


@pytest.mark.filterwarnings("ignore:The run is unhealthy")
def test_nearly_equal_columns_still_match_precise_data(monkeypatch):
    x = np.linspace(-10, 10, 100)
    data = pd.DataFrame({"x": x, "cost": np.sinc(x / np.pi)})
    fit = quick("gaussian", "nuts", data, "x", kernel="linear_spline", noise=0.01, basis="auto")
    np.testing.assert_allclose(fit.sparsify().predict(data), data.cost, atol=0.01)
    monkeypatch.setattr(projection, "_RIDGE_FOR_NUMBERS", 1e-4)
    with pytest.warns(RVMWarning, match="no training row adds anything new"):
        fit.update().sparsify()
