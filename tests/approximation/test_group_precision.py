"""The sparse algebra of group effects, against the same model with a dense column for each."""

from dataclasses import replace

import numpy as np
import pytest

from stanrvm._approximation.draws import propagated_draws
from stanrvm._approximation.group_precision import GroupPrecision
from stanrvm._approximation.normal import condition
from stanrvm._families.gaussian import Gaussian
from stanrvm._families.sites import Sites
from stanrvm._kernel.latent import LatentPosterior
from tests.examples import groups_of, problem_of

ROWS = 120
RNG = np.random.default_rng(0)
X, WEIGHT, T = RNG.normal(size=(ROWS, 3)), RNG.uniform(0.5, 2, ROWS), RNG.normal(size=ROWS)
FINE, OTHER, ONES = np.arange(ROWS) // 5, RNG.permutation(ROWS) % 7, np.ones(ROWS)
DESIGNS = {
    "one": [(FINE, ONES)],
    "slopes": [(FINE, ONES), (FINE, X[:, 0] + 2), (FINE, X[:, 1])],
    "nested": [(FINE // 6, ONES), (FINE, ONES), (FINE // 2, ONES)],
    "crossed": [(OTHER, ONES), (FINE, ONES), (np.arange(ROWS) % 4, X[:, 0])],
}


@pytest.fixture(params=DESIGNS)
def design(request):
    groups = groups_of(*DESIGNS[request.param])
    sd = np.array([0.8, 1.5, 0.4])[: len(groups.sds)]
    # Only the variances of crossed factors are approximate.
    return groups, sd, 0.3 if request.param == "crossed" else 1e-8


def test_the_posterior_of_the_weights_and_the_rows_is_the_dense_models(design):
    groups, sd, slack = design
    problem = problem_of(np.c_[ONES, X], T, ONES, Gaussian(1.0))
    sites = Sites(WEIGHT, WEIGHT * T, group_sd=sd)
    dense = replace(problem, phi=np.c_[problem.phi, groups.Z.toarray()])
    exact = condition(dense, np.r_[[2.0] * 3, sd[groups.term] ** -2], sites)
    found = condition(sparse := replace(problem, groups=groups), 2.0, sites)
    np.testing.assert_allclose(
        np.r_[found.mean, found.groups.mean(found.mean)], exact.mean, 0, 1e-5
    )
    np.testing.assert_allclose(found.covariance, exact.covariance[:4, :4], 0, 1e-6)
    (mean, variance), (dense_mean, dense_variance) = (
        found.marginals(sparse),
        exact.marginals(dense),
    )
    np.testing.assert_allclose(mean, dense_mean, 0, 1e-5)
    np.testing.assert_allclose(variance, dense_variance, slack)
    assert found.log_mass == pytest.approx(exact.log_mass, abs=5 * slack)


def test_kernel_learning_integrates_the_effects_out_as_the_dense_model_does(design):
    groups, sd, _ = design
    problem = replace(problem_of(X, T, ONES, Gaussian(1.0), intercept=False), groups=groups)
    sites = Sites(WEIGHT, WEIGHT * T, group_sd=sd)
    found = LatentPosterior(problem, sites, condition(problem, 1.0, sites), None)
    columns = np.c_[X, groups.Z.toarray() * sd[groups.term]]
    inverse = np.linalg.inv(np.diag(1 / WEIGHT) + columns @ columns.T)
    np.testing.assert_allclose(found.residual, inverse @ T, 0, 1e-5)
    np.testing.assert_allclose(found.solve(X**2), inverse @ X**2, 0, 1e-5)
    np.testing.assert_allclose(found.regression(X**2)[1], X.T @ inverse @ X**2, 0, 1e-5)


def test_draws_of_the_effects_have_their_exact_covariance(design):
    groups, sd, _ = design
    Z = groups.Z.toarray()
    root = np.linalg.cholesky(Z.T * WEIGHT @ Z + np.diag(sd[groups.term] ** -2))
    draws = GroupPrecision(groups, WEIGHT, sd).deviations(20_000, np.random.default_rng(0))
    np.testing.assert_allclose(np.cov((draws @ root).T), np.eye(groups.size), atol=0.06)


def test_the_sds_of_crossed_factors_are_found():
    rng = np.random.default_rng(1)
    first, second = rng.integers(300, size=3000), rng.integers(200, size=3000)
    a, b = rng.normal(0, 0.9, 300), rng.normal(0, 0.3, 200)
    y, ones = a[first] + b[second] + rng.normal(0, 0.5, 3000), np.ones(3000)
    problem = problem_of(ones[:, None], y, ones, Gaussian())
    problem = replace(problem, groups=groups_of((first, ones), (second, ones)))
    found = [each.mean() for each in propagated_draws(problem, 1.0, 200)[0].scalars.values()]
    np.testing.assert_allclose(found, [0.5, a.std(), b.std()], 0.06)
