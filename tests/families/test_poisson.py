import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from stanrvm import RVMError, compare, cross_validate, kernels, rvm
from stanrvm._families.poisson import Poisson
from stanrvm.sklearn import RVMRegressor
from tests.examples import quick, responses, with_studies

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Predicting far")]

FORMULA = "y ~ x + z + offset(log(t))"


def faults(rows, seed, level=1.5):
    """A count over an exposure t, with its true mean. z is noise."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.uniform(-2, 2, rows), "z": rng.normal(size=rows)})
    data["t"] = rng.uniform(0.2, 5, rows)
    data["mean"] = data.t * np.exp(level + np.sin(2 * data.x))
    return data.assign(y=rng.poisson(data["mean"]))


@pytest.fixture(scope="module", params=["nuts", "evidence"])
def fit(request):
    return rvm(FORMULA, faults(300, 0), family="poisson", engine=request.param, seed=1)


def test_the_log_density_the_cdf_and_the_quantiles_are_scipys():
    family, rng = Poisson(), np.random.default_rng(0)
    eta, levels = rng.uniform(-12, 14, (200, 50)), rng.random(50)
    y = rng.poisson(np.exp(eta)).astype(float)
    law = stats.poisson(np.exp(eta))
    np.testing.assert_allclose(family.log_likelihood(y, eta, {}), law.logpmf(y), atol=1e-7)
    np.testing.assert_allclose(family.cdf(y, eta, {}), law.cdf(y))
    np.testing.assert_array_equal(family.quantile_function(levels, {})(eta), law.ppf(levels))


@pytest.mark.parametrize("engine", ["nuts", "evidence"])
def test_with_a_linear_kernel_it_is_statsmodels_poisson_regression(engine):
    data = faults(400, 0).assign(
        y=lambda d: np.random.default_rng(1).poisson(d.t * np.exp(d.x))
    )
    options = {"family": "poisson", "kernel": kernels.Linear(), "engine": engine, "seed": 1}
    fit = rvm("y ~ x + offset(log(t))", data, **options)
    exact = sm.GLM(
        data.y, sm.add_constant(data.x), sm.families.Poisson(), exposure=data.t
    ).fit()
    theirs = exact.get_prediction(sm.add_constant(data.x), exposure=data.t).summary_frame(
        alpha=0.1
    )
    ours = fit.predict_interval(data, of="mean")
    np.testing.assert_allclose(
        ours, theirs[["mean", "mean_ci_lower", "mean_ci_upper"]], rtol=0.01
    )


def test_it_finds_the_curve_and_its_intervals_are_counts_that_cover(fit):
    new = faults(1000, 1)
    ends, result = fit.predict_interval(new), fit.evaluate(new).overall
    assert fit.diagnostics.ok
    assert np.abs(fit.predict(new) / new["mean"] - 1).mean() < 0.07
    np.testing.assert_allclose(ends["mean"], fit.predict(new))
    assert (ends[["lower", "upper"]] % 1 == 0).all(axis=None)
    assert result.coverage == pytest.approx(
        new.y.between(ends.lower, ends.upper).mean(), abs=2e-3
    )
    assert 0.9 <= result.coverage < 0.96
    rates = fit.predict_draws(new).reshape(-1, 1000)
    density = np.log(stats.poisson.pmf(new.y, rates).mean(axis=0)).mean()
    assert result.log_predictive_density == pytest.approx(density)


def test_the_mean_is_in_proportion_to_the_exposure_before_and_after_sparsifying(fit):
    new, sparse = faults(200, 2), fit.sparsify()
    for each in (fit, sparse):
        np.testing.assert_allclose(each.predict(new.assign(t=3 * new.t)), 3 * each.predict(new))
    assert len(sparse.relevance_vectors) <= 8
    assert np.abs(sparse.predict(new) / fit.predict(new) - 1).mean() < 0.08
    assert sorted(fit.importance().index) == ["x", "z"]
    assert "Poisson" in str(sparse.summary())


def test_a_new_observation_is_a_count_with_the_poissons_variance(fit):
    row = faults(1, 3)
    draws, rates = (
        fit.predict_draws(row, scale).ravel() for scale in ("observation", "response")
    )
    assert (draws % 1 == 0).all()
    assert draws.var() == pytest.approx(rates.mean() + rates.var(), rel=0.1)


@pytest.mark.filterwarnings("ignore:Pareto k")
@pytest.mark.usefixtures("few_folds")
def test_folds_and_comparisons_keep_the_offset():
    data, options = faults(200, 0), {"family": "poisson", "engine": "evidence", "seed": 1}
    best = stats.poisson.logpmf(data.y, data["mean"]).mean()
    result = cross_validate(FORMULA, data, **options).overall
    assert result.log_predictive_density == pytest.approx(best, abs=0.1)
    table = compare(
        without=rvm("y ~ x", data, **options), exposure=rvm(FORMULA, data, **options)
    )
    assert table.elpd_diff["without"] < -5 * table.se_diff["without"]


def test_rows_that_differ_only_in_their_exposure_are_not_merged():
    data = pd.DataFrame(
        {"g": ["a", "a", "b", "b"] * 50, "t": [1, 9, 1, 1] * 50, "y": [5, 5, 2, 4] * 50}
    )
    fit = rvm(
        "y ~ linear(g) + offset(log(t))", data, family="poisson", engine="evidence", seed=1
    )
    np.testing.assert_allclose(fit.predict(data.head(4)), [1, 9, 3, 3], rtol=0.03)


@pytest.mark.study
def test_a_subsample_of_many_rows_gives_the_posterior_of_all():
    data, options = faults(3000, 0, level=-2), {"family": "poisson", "basis": 12, "seed": 1}
    some, whole = (
        rvm(FORMULA, data, control={"thin_rows": on}, **options) for on in (True, False)
    )
    assert some.diagnostics.ok
    assert some.diagnostics.correction.rows_sampled < 1500
    ends = (each.predict_interval(data.head(50), of="mean") for each in (some, whole))
    np.testing.assert_allclose(*ends, rtol=0.03)


@pytest.mark.parametrize("wild", with_studies([1e3, 1e6, 1e10], [1e6]))
@pytest.mark.usefixtures("few_folds")
def test_one_wild_count_does_not_ruin_the_other_rows(wild):
    data = faults(200, 0).assign(y=lambda d: d.y.mask(d.index == 0, wild))
    fit = rvm(FORMULA, data, family="poisson", engine="evidence", seed=1)
    assert np.median(np.abs(fit.predict(data) / data["mean"] - 1)) < 0.3
    assert np.isfinite(fit.summary().evaluation.overall).all()


@pytest.mark.parametrize("value", [-1, 2.5, 1e11])
def test_what_is_not_a_count_is_refused_in_training_and_in_scoring(value, fit_of):
    data = responses().assign(calls=lambda d: d.calls.mask(d.index == 7, value))
    message = r"family='poisson' needs whole numbers.*'calls' has .*at index 7"
    with pytest.raises(RVMError, match=message):
        quick("poisson", "evidence", data)
    with pytest.raises(RVMError, match=message):
        fit_of("poisson", "evidence").evaluate(data)


def test_what_it_has_no_use_for_is_refused_by_name():
    with pytest.raises(RVMError, match=r"noise= is for regression.*'poisson'"):
        quick("poisson", "evidence", noise=1)
    with pytest.raises(RVMError, match=r"'gibbs' cannot fit family='poisson'.*'nuts'"):
        quick("poisson", "gibbs")


def test_the_scikit_learn_regressor_takes_it():
    data = faults(300, 0).assign(y=lambda d: np.random.default_rng(1).poisson(d["mean"] / d.t))
    model = RVMRegressor(family="poisson", engine="evidence", random_state=0).fit(
        data[["x"]], data.y
    )
    mean, sd = model.predict(data[["x"]], return_std=True)
    np.testing.assert_allclose(sd**2, mean, rtol=0.15)
