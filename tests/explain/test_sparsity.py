import numpy as np
import pandas as pd
import pytest
from scipy.special import entr, rel_entr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from stanrvm import RVMError, RVMWarning
from stanrvm._api.fit import model_of
from stanrvm._sparsity import projection
from tests.examples import claims, fitted_probability, quick


@pytest.mark.slow
def test_a_sparse_fit_predicts_almost_as_the_full_one(fit):
    sparse, new = fit.sparsify(), claims(500, seed=1)
    assert len(sparse.relevance_vectors) <= len(fit.centres) / 3
    full = fit.predict_proba(new).to_numpy()
    lost = rel_entr(full, sparse.predict_proba(new).to_numpy()).sum()
    assert lost < 0.1 * rel_entr(full, full.mean(axis=0)).sum()  # 5% on the training rows.
    widths = [
        (band.upper - band.lower).mean()
        for band in (fit.predict_interval(new), sparse.predict_interval(new))
    ]
    assert 0.5 * widths[0] < widths[1] < 1.05 * widths[0]
    assert sparse.evaluate().overall.log_loss == pytest.approx(
        fit.evaluate().overall.log_loss, abs=0.03
    )
    assert "projected from" in str(sparse.summary())


@pytest.mark.filterwarnings("ignore:After")
def test_with_enough_vectors_the_uncertainty_is_all_kept(fit, data):
    fit = fit.update(draws=1_000)
    gaps = (fit.sparsify(18).predict_interval(data) - fit.predict_interval(data)).abs()
    # The vectors' signs are fixed, so fewer are of use than would span every draw.
    assert np.quantile(gaps, 0.99) < 0.05
    assert gaps.mean(axis=None) < 0.01


def test_the_projection_is_a_logistic_fit_to_the_full_models_probabilities(fit):
    sparse, target = fit.sparsify(3), fitted_probability(fit)
    columns = model_of(sparse).predictor.basis(model_of(fit).design.rows)[:, 1:]
    soft = LogisticRegression(C=np.inf, tol=1e-10, max_iter=1000).fit(
        np.vstack([columns, columns]), [1] * 90 + [0] * 90, np.r_[target, 1 - target]
    )
    best = rel_entr(np.c_[1 - target, target], soft.predict_proba(columns)).sum(axis=1).mean()
    assert fit.sparsity_path(most=3).kl[3] == pytest.approx(best, rel=1e-3)
    assert fitted_probability(sparse).mean() == pytest.approx(target.mean(), abs=1e-3)


def test_the_path_names_each_vector_and_its_loss(fit, data):
    new = claims(300, seed=1)
    path = fit.sparsity_path(new, most=12)
    assert [*path.index] == [*range(13)]
    assert path.kl.is_monotonic_decreasing
    base_rate = np.full(300, fitted_probability(fit).mean())
    assert path.log_loss[0] == pytest.approx(log_loss(new.y == "fraud", base_rate), abs=1e-4)
    vectors = fit.sparsify().relevance_vectors
    assert len(vectors) == (path.explained >= 0.95).idxmax()
    assert set(vectors.index) == set(path.rows[len(vectors)])
    pd.testing.assert_frame_equal(vectors[data.columns], data.loc[vectors.index])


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


def test_sparsifying_again_starts_from_the_full_model(fit):
    assert fit.sparsify(1).sparsify(4).draws().equals(fit.sparsify(4).draws())


@pytest.mark.parametrize(
    ("size", "message"), [(0, "from 1 to"), (500, "more than this fit can use")]
)
def test_an_impossible_size_is_refused(fit, size, message):
    with pytest.raises(RVMError, match=message):
        fit.sparsify(size)
