import numpy as np
import pandas as pd
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as gp

from stanrvm import RBF, kernels, rvm
from tests.examples import quick, responses

pytestmark = pytest.mark.filterwarnings("ignore:Predicting far")


def wide(rows, seed, features=30):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, features))
    cost = x @ np.linspace(-1, 1, features) + rng.normal(size=rows)
    return pd.DataFrame(x).add_prefix("x").assign(cost=cost)


def test_with_every_row_a_centre_the_error_bars_are_those_of_a_gaussian_process():
    data, new = wide(30, 0, features=8), wide(50, 1, features=8)
    fit = rvm("cost ~ .", data, kernel=RBF(2), basis=30, noise=0.5, seed=1)
    x = data.drop(columns="cost")
    train, test = ((each[x.columns] - x.mean()) / x.std(ddof=0) for each in (data, new))
    prior = gp.ConstantKernel() * gp.RBF(2, "fixed") + gp.ConstantKernel(100, "fixed")
    exact = GaussianProcessRegressor(prior, alpha=0.25).fit(train, data.cost)
    mean, sd = exact.predict(test, return_std=True)
    f = fit.predict_draws(new).reshape(-1, 50)
    np.testing.assert_allclose((f.mean(axis=0) - mean) / sd, 0, atol=0.1)
    np.testing.assert_allclose(f.std(axis=0), sd, rtol=0.1)


@pytest.mark.slow
def test_intervals_cover_on_a_small_wide_table_before_and_after_sparsifying():
    new, shares = wide(500, 9), []
    for seed in range(3):
        fit = quick("gaussian", "nuts", wide(50, seed), ".", basis="auto")
        ends = (each.predict_interval(new) for each in (fit, fit.sparsify()))
        shares.append([new.cost.between(end.lower, end.upper).mean() for end in ends])
    np.testing.assert_allclose(np.mean(shares, axis=0), 0.9, atol=0.07)


def test_the_mean_is_still_the_kernel_expansion(fit_of):
    fit, new = fit_of("gaussian", "nuts"), responses(40, seed=1)
    np.testing.assert_allclose(fit.predict_draws(new).mean(axis=(0, 1)), fit.predict(new))


def test_near_rows_move_together_and_distant_ones_do_not():
    data, new = wide(30, 0, features=8), wide(20, 1, features=8)
    fit = quick("gaussian", "nuts", data, ".", kernel=RBF(1), basis=30)
    f, beside = (fit.predict_draws(rows).reshape(-1, 20) for rows in (new, new + 1e-3))
    assert np.std(f - beside) < 0.02 * f.std(axis=0).mean()
    assert np.corrcoef(f.T)[np.triu_indices(20, 1)].mean() < 0.15


@pytest.mark.parametrize(
    ("engine", "options", "has_one"),
    [
        ("nuts", {"kernel": RBF(1)}, True),
        ("nuts", {"kernel": RBF(1), "basis": "raw"}, False),
        ("nuts", {"kernel": kernels.Sigmoid()}, False),
        ("evidence", {"kernel": RBF(1)}, False),
    ],
)
def test_only_a_prior_that_is_the_kernels_covariance_has_one(engine, options, has_one):
    fit = quick("gaussian", engine, responses(30), **options)
    w = fit.draws().filter(like="w[").to_numpy()
    f = fit.predict_draws(responses(10, seed=1)).reshape(-1, 10)
    unexplained = f - w @ np.linalg.lstsq(w, f)[0]
    assert (unexplained.std() > 1e-6) == has_one


@pytest.mark.parametrize("family", ["bernoulli", "categorical", "gaussian"])
@pytest.mark.parametrize("kernel", ["auto", RBF(1)], ids=["default", "given"])
def test_an_enormous_feature_gives_finite_draws(family, kernel):
    fit = quick(family, "nuts", kernel=kernel)
    assert np.isfinite(fit.predict_draws(responses(2).assign(x1=[1e149, -1e30]))).all()
