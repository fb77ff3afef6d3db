import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.metrics.pairwise import rbf_kernel

from stanrvm import RBF, Generic, Hierarchical, RVMError, RVMWarning, compare, rvm
from stanrvm._api.fit import model_of
from stanrvm._validation.loo import leave_one_out
from tests.examples import quick, responses


def sinc(rows, seed, noise=None):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-10, 10, rows)
    error = rng.normal(size=rows) if noise is None else rng.standard_t(noise, rows)
    return pd.DataFrame({"x": x, "y": np.sinc(x / np.pi) + 0.1 * error})


@pytest.fixture(scope="module")
def curve():
    return rvm("y ~ x", sinc(400, 0), seed=1)


@pytest.mark.parametrize(
    "prior",
    [
        Generic(a=1e6, b=1e6 / 0.04),
        Hierarchical(mu_mean=np.log(0.04), mu_sd=1e-4, tau_scale=1e-4),
    ],
)
@pytest.mark.filterwarnings("ignore:The weights in")
def test_at_fixed_hyperparameters_the_posterior_is_the_closed_form(prior):
    data = sinc(12, 1).assign(y=lambda d: 20 * d.y, n=[1, 2, 3] * 4)
    fit = rvm(
        "y ~ x", data, prior=prior, basis="raw", kernel=RBF(3), noise=2, weights="n", seed=1
    )
    phi = np.c_[np.ones(12), rbf_kernel(data[["x"]], gamma=1 / 18)]
    covariance = np.linalg.inv(phi.T * data.n.to_numpy() @ phi / 4 + 0.04 * np.eye(13))
    mean, sd = covariance @ phi.T @ (data.n * data.y) / 4, np.sqrt(np.diag(covariance))
    w = fit.draws().filter(like="w[").to_numpy()
    np.testing.assert_allclose((w.mean(axis=0) - mean) / sd, 0, atol=0.07)
    np.testing.assert_allclose(
        np.cov(w / sd, rowvar=False), covariance / np.outer(sd, sd), atol=0.12
    )
    for of, noise in (("mean", 0), ("observation", 4)):
        spread = np.sqrt(np.diag(phi @ covariance @ phi.T) + noise)
        upper = fit.predict_interval(data, of=of).upper
        np.testing.assert_allclose(
            (upper - phi @ mean) / spread, stats.norm.ppf(0.95), atol=0.15
        )
    assert "sigma fixed at 2" in str(fit)


def test_the_noise_is_inferred_and_intervals_cover_as_stated(curve):
    test = sinc(3000, 1)
    ends = curve.predict_interval(test)
    assert curve.diagnostics.ok
    assert curve.draws().sigma.mean() == pytest.approx(0.1, rel=0.1)
    assert 0.87 < test.y.between(ends.lower, ends.upper).mean() < 0.93
    new = curve.predict_draws(test.head(5), scale="observation")
    np.testing.assert_allclose(np.quantile(new, 0.95, (0, 1)), ends.upper[:5], atol=0.02)


@pytest.mark.parametrize("engine", ["nuts", "evidence"])
def test_student_t_intervals_cover_heavy_tails(engine):
    fit = rvm("y ~ x", sinc(400, 0, noise=3), family="student_t", engine=engine, seed=1)
    assert 2 < fit.draws().nu.mean() < 6
    assert 0.87 < fit.evaluate(sinc(3000, 1, noise=3)).overall.coverage < 0.93


@pytest.mark.parametrize("engine", ["nuts", "evidence"])
def test_student_t_is_unmoved_by_gross_outliers(engine):
    data = sinc(120, 0)
    data.loc[:3, "y"] = [1e4, -50, 30, 1e6]
    fit = rvm("y ~ x", data, family="student_t", engine=engine, seed=1)
    assert np.abs(fit.predict(data) - np.sinc(data.x / np.pi)).mean() < 0.05


def test_metrics_match_scikit_learn_and_scipy(curve):
    test = sinc(200, 2).assign(n=np.arange(200) % 3)
    said, result = curve.predict(test), curve.evaluate(test, weights="n", prob=0.8)
    f, sigma = curve.predict_draws(test).reshape(-1, 200), curve.draws().sigma.to_numpy()
    density = np.log(stats.norm.pdf(test.y, f, sigma[:, None]).mean(axis=0))
    # The coverage is by the exact predictive distribution, and an interval by draws from it.
    least, most = (
        np.average(test.y.between(ends.lower, ends.upper), weights=test.n)
        for ends in (curve.predict_interval(test, prob) for prob in (0.79, 0.81))
    )
    assert least <= result.overall.coverage <= most
    wanted = {
        "rmse": metrics.root_mean_squared_error(test.y, said, sample_weight=test.n),
        "mae": metrics.mean_absolute_error(test.y, said, sample_weight=test.n),
        "r2": metrics.r2_score(test.y, said, sample_weight=test.n),
        "log_predictive_density": np.average(density, weights=test.n),
    }
    assert result.overall[list(wanted)].to_dict() == pytest.approx(wanted)
    ends = result.overall_intervals.loc[[*wanted, "coverage", "crps"]]
    assert result.overall[ends.index].between(ends.lower, ends.upper, "neither").all()


def test_leave_one_out_matches_the_closed_form():
    data = sinc(60, 3)
    options = {"engine": "evidence", "basis": "raw", "kernel": RBF(2), "draws": 5000}
    fit = rvm("y ~ x", data, noise=0.1, seed=1, **options)
    last, phi = fit.draws().iloc[0], np.c_[np.ones(60), rbf_kernel(data[["x"]], gamma=1 / 8)]
    inverse = np.linalg.inv(
        phi / last.filter(like="alpha").to_numpy() @ phi.T + 0.1**2 * np.eye(60)
    )
    variance = 1 / np.diag(inverse)
    exact = stats.norm.logpdf(inverse @ data.y * variance, scale=np.sqrt(variance))
    np.testing.assert_allclose(leave_one_out(model_of(fit)).elpd, exact, atol=0.05)


def test_a_sparse_fit_keeps_the_curve_and_its_coverage(curve):
    test, sparse = sinc(1000, 4), curve.sparsify()
    full, few = (fit.evaluate(test).overall for fit in (curve, sparse))
    assert len(sparse.relevance_vectors) <= 9
    assert few.rmse < 1.06 * full.rmse
    assert few.coverage == pytest.approx(full.coverage, abs=0.025)
    crude = curve.sparsify(1)
    assert crude.draws().sigma.mean() > 1.2 * curve.draws().sigma.mean()
    assert crude.evaluate(test).overall.coverage > 0.85


def test_rows_far_from_the_data_are_reported_and_training_rows_never_are(curve):
    with pytest.warns(RVMWarning, match=r"far from.*1 row, at index 'b'.*range of 'x'"):
        curve.predict_interval(pd.DataFrame({"x": [0, 90, np.nan]}, [*"abc"]))
    ends = pd.concat([sinc(30, 0), sinc(30, 1).assign(x=lambda d: d.x + 200)])
    fit = rvm("y ~ x", ends, engine="evidence", seed=1)
    fit.predict(ends)
    near, gap = np.ptp(fit.predict_interval({"x": [0, 100]}).iloc[:, 1:], axis=1)
    assert gap > near


@pytest.mark.parametrize("engine", ["nuts", "evidence"])
def test_data_with_no_noise_are_fitted_almost_exactly(engine):
    data = pd.DataFrame({"x": np.linspace(0, 1, 30)}).assign(y=lambda d: 3 * d.x + 1)
    fit = rvm("y ~ x", data, engine=engine, seed=1)
    np.testing.assert_allclose(fit.predict(data), data.y, atol=2e-3)


def test_what_is_for_classes_is_refused_by_name(fit_of):
    fit, data = fit_of("gaussian", "evidence"), responses()
    for call in (fit.predict_proba, fit.thresholds, lambda d: fit.predict(d, "balanced")):
        with pytest.raises(RVMError, match=r"is for classes.*'gaussian'.*predict_interval"):
            call(data)
    with pytest.raises(RVMError, match=r"'gibbs' cannot fit family='gaussian'.*'nuts'"):
        quick("gaussian", "gibbs")
    with pytest.raises(RVMError, match="differ in their rows, response"):
        compare(fit, fit_of("bernoulli", "evidence"))
    with pytest.raises(RVMError, match="noise= is for regression"):
        quick("bernoulli", "evidence", noise=1)
    with pytest.raises(RVMError, match=r"needs numbers.*family='categorical'"):
        rvm("kind ~ x1", data, family="gaussian")
