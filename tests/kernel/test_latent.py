"""The Gaussian algebra under kernel learning, against dense linear algebra."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from scipy.optimize import approx_fprime

from stanrvm._approximation.normal import condition
from stanrvm._families.bernoulli import Bernoulli
from stanrvm._families.categorical import Categorical
from stanrvm._families.gaussian import Gaussian
from stanrvm._families.sites import Sites
from stanrvm._kernel.default_kernel import mixture
from stanrvm._kernel.interactions import InteractionKernel, InteractionPrior, gaussian
from stanrvm._kernel.latent import LatentModel, LatentPosterior
from stanrvm._kernel.scales import ExchangeableGroups
from tests.examples import problem_of, training_set


@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
def test_the_posterior_is_the_same_whether_rows_or_columns_are_fewer(shape):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=shape), rng.normal(size=shape[0])
    model = LatentModel(training_set(x, y, Gaussian(1.0)))
    model.sites = [Sites(np.ones(len(y)), y)]
    (posterior,) = model.posteriors(x)
    prior_mean, prior_sd = posterior.problem.fixed_mean[0], posterior.problem.fixed_sd[0]
    inverse = np.linalg.inv(np.eye(len(y)) + prior_sd**2 + x @ x.T)
    covariance = np.eye(shape[1]) - x.T @ inverse @ x
    np.testing.assert_allclose(posterior.residual, inverse @ (y - prior_mean))
    np.testing.assert_allclose(posterior.mean, x.T @ inverse @ (y - prior_mean))
    np.testing.assert_allclose(posterior.solve(x), inverse @ x)
    np.testing.assert_allclose(posterior.regression(x**2)[1], x.T @ inverse @ x**2, atol=1e-9)
    np.testing.assert_allclose(
        posterior.covariances(np.array([[2, 3]]))[0], covariance[2:4, 2:4]
    )


@pytest.mark.parametrize("estimate", [0.3, 2.5, 40.0])
def test_a_matched_scale_gives_the_posterior_mean_that_quadrature_does(estimate):
    """One weight, seen once with unit noise. Its log scale is Normal(-0.2, sd 1.5 and 0.5)."""
    groups, scale = ExchangeableGroups([np.array([0])], 1.0, 0.5), np.array([0.7])
    y, one = np.array([estimate]), np.ones(1)
    for _ in range(40):
        problem = problem_of(scale[None], y, one, Gaussian(1.0), intercept=False)
        normal = condition(problem, 1.0, sites := Sites(one, y))
        found = groups.posterior(scale, [LatentPosterior(problem, sites, normal, None)])
        scale = scale * np.exp(found.step)
    log_scale = np.linspace(-12, 8, 4_001)
    variance = np.exp(2 * log_scale)
    log_prior = stats.norm.logpdf(log_scale, -0.2, np.hypot(1.5, 0.5))
    weights = special.softmax(log_prior + stats.norm.logpdf(estimate, 0, np.sqrt(1 + variance)))
    means = estimate * variance / (1 + variance)
    assert estimate * scale**2 / (1 + scale**2) == pytest.approx(weights @ means, rel=1e-3)
    sd = np.sqrt(weights @ (means - weights @ means) ** 2)
    assert found.shifts[0] * scale / (1 + scale**2) == pytest.approx(sd, rel=1e-2)


@pytest.mark.parametrize(
    ("family", "profile"),
    [(Bernoulli(), mixture), (Categorical(3), mixture), (Gaussian(), gaussian)],
)
def test_the_evidence_gradient_matches_finite_differences(family, profile):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(150, 4))
    y = (z[:, 0] ** 2 + rng.normal(size=150) > 1.5).astype(float)
    y += (family.outputs > 1) * (z[:, 1] > 0)
    model = LatentModel(training_set(z, y, family, rng.integers(1, 3, 150) * 1.0))
    prior = InteractionPrior.of(np.array([0, 1, 3, 3]), z.var(axis=0), np.array([2, 3]))
    u = rng.normal(0, 0.5, len(prior.sd))
    kernel = InteractionKernel(prior, z, profile, u, np.arange(40))
    model.propagate(lambda: model.posteriors(z, kernel.columns))
    others = model.posteriors(z)
    differences = approx_fprime(u, lambda at: replace(kernel, u=at).loss(others)[0], 1e-6)
    np.testing.assert_allclose(kernel.loss(others)[1], differences, atol=1e-3)
