import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from stanrvm import RBF, RVMError, RVMWarning, datasets, rvm
from stanrvm._cmdstan import build

PAPERS = {"engine": "evidence", "basis": "raw", "kernel": RBF(3), "seed": 1}


@pytest.fixture(autouse=True)
def no_stan(monkeypatch):
    monkeypatch.setattr(build, "executable", pytest.fail)


@pytest.fixture(scope="module")
def problem():
    data = datasets.simulate(20, 40, seed=0)
    data.loc[[0, 1, 59], "y"] *= -1
    phi = np.c_[np.ones(60), rbf_kernel(data[["x1", "x2"]], gamma=1 / 18)]
    return data, phi, (data.y == 1).to_numpy(float)


def test_the_trace_follows_the_papers_updates(problem):
    data, phi, y = problem
    with pytest.warns(RVMWarning, match="not settled.*'iterations'"):
        fit = rvm("y ~ .", data, control={"iterations": 3}, **PAPERS)
    trace = fit.trace().set_index("iteration")
    w, alpha = np.zeros(61), np.ones(61)
    for iteration in (1, 2, 3):
        p = expit(phi @ w)
        inverse = np.linalg.inv(phi.T * (p * (1 - p)) @ phi + np.diag(alpha))  # (2.8)
        w = w + inverse @ (phi.T @ (y - p) - alpha * w)  # (2.9)
        alpha = (1 - alpha * np.diag(inverse)) / w**2  # (2.10)
        kept = np.tile(alpha < 1e5, 2)  # Beyond that, a column may have been pruned.
        assert kept.mean() > 0.7
        np.testing.assert_allclose(trace.loc[iteration][kept], np.r_[w, alpha][kept], rtol=1e-3)
    assert not fit.diagnostics.ok


def test_it_settles_on_few_vectors_at_the_penalised_mode(problem):
    data, phi, y = problem
    fit = rvm("y ~ .", data, **PAPERS)
    draws = fit.draws()
    alpha, w = (
        draws.filter(like="alpha").iloc[0].to_numpy(),
        draws.filter(like="w[").to_numpy(),
    )
    kept = np.isfinite(alpha)
    assert fit.diagnostics.ok
    assert len(fit.relevance_vectors) == kept[1:].sum() <= 6
    assert not w[:, ~kept].any()
    scaled = phi[:, kept] / np.sqrt(alpha[kept])
    ridge = LogisticRegression(fit_intercept=False, tol=1e-10).fit(scaled, y)
    np.testing.assert_allclose(
        w.mean(axis=0)[kept], ridge.coef_[0] / np.sqrt(alpha[kept]), rtol=1e-4
    )
    # The evidence is stationary where alpha = 1 / E[w^2].
    np.testing.assert_allclose(alpha[kept] * (w[:, kept] ** 2).mean(axis=0), 1, atol=0.08)


def test_its_summary_names_the_approximation_and_has_no_rhat(data):
    fit = rvm("y ~ .", data, engine="evidence", seed=1)
    text = str(fit.summary())
    assert "Laplace approximation" in text
    assert "R-hat" not in text
    assert fit.prior is None
    assert fit.evaluate(data).overall.roc_auc > 0.8
    assert "Laplace approximation" in str(fit.sparsify(1))


@pytest.mark.parametrize("basis", ["auto", "raw"])
def test_when_no_vector_survives_it_predicts_the_base_rate(basis):
    data = datasets.simulate(0, 10, seed=0).loc[[*range(10)] * 2].assign(y=[0] * 10 + [1] * 10)
    fit = rvm("y ~ .", data, engine="evidence", basis=basis, seed=1)
    assert fit.relevance_vectors.empty
    np.testing.assert_allclose(fit.predict_proba(data), 0.5, atol=1e-6)
    assert "0 vectors" in str(fit.summary())


def test_a_samplers_fit_has_no_trace(fit):
    with pytest.raises(RVMError, match=r"draws\(\)"):
        fit.trace()
