import numpy as np
import pytest
from scipy import integrate, special, stats

from stanrvm._approximation.common_precision import best_precision, by_evidence
from stanrvm._approximation.expectation_propagation import Effort, Sweep, drive, propagate
from stanrvm._approximation.normal import condition
from stanrvm._families.bernoulli import Bernoulli
from stanrvm._families.categorical import Categorical
from stanrvm._families.gaussian import Gaussian
from stanrvm._families.logistic import log_expected_sigmoid
from tests import reference
from tests.examples import (
    problem_of,
    tiny,
)


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(1)
    x = rng.normal(size=40)
    y = (rng.random(40) < special.expit(2 * x - 1)).astype(float)
    count = rng.integers(1, 3, 40).astype(float)
    return problem_of(np.column_stack([np.ones(40), x]), y, count, Bernoulli())


def quadrature(model, alpha):
    axis = np.linspace(-9, 9, 241)
    w = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    density = special.log_expit((2 * model.y - 1) * (w @ model.phi.T)) @ model.count
    density += stats.norm.logpdf(w, [model.fixed_mean[0], 0], [5, alpha**-0.5]).sum(1)
    share = special.softmax(density)
    mean = share @ w
    evidence = special.logsumexp(density) + 2 * np.log(axis[1] - axis[0])
    return evidence, mean, np.sqrt(share @ (w - mean) ** 2)


@pytest.mark.parametrize(("mean", "sd"), [(0, 0.1), (2, 1), (-3, 4)])
def test_the_smoothed_likelihood_matches_quadrature(mean, sd):
    exact = integrate.quad(
        lambda f: special.expit(f) * stats.norm.pdf(f, mean, sd), -60, 60, points=[mean]
    )[0]
    log_mass = log_expected_sigmoid(np.array([mean]), np.array([sd**2]))[0]
    assert np.exp(log_mass[0]) == pytest.approx(exact, abs=1e-4)


def test_moments_and_evidence_match_quadrature(model):
    evidence, mean, sd = quadrature(model, 0.2)
    sites = propagate(model, 0.2).sites
    normal = condition(model, 0.2, sites)
    assert propagate(model, 0.2).log_evidence == pytest.approx(evidence, abs=0.05)
    np.testing.assert_allclose(normal.mean, mean, atol=0.05)
    np.testing.assert_allclose(np.sqrt(np.diag(normal.covariance)), sd, rtol=0.08)


def test_the_common_precision_maximises_the_exact_evidence(model):
    grid = np.linspace(-4, 2, 31)
    exact = [quadrature(model, np.exp(at))[0] - 0.5 * ((at - 3) / 3) ** 2 for at in grid]
    assert best_precision(by_evidence(model), 3, 3).log_alpha == pytest.approx(
        grid[np.argmax(exact)], abs=0.25
    )


def test_a_gaussians_evidence_is_the_closed_form():
    model = tiny(intercept=True, family=Gaussian(0.4))
    model = model.reweighted(np.arange(8), np.ones(8))
    covariance = model.phi * [25, 2, 2, 2] @ model.phi.T + 0.4**2 * np.eye(8)
    exact = stats.multivariate_normal.logpdf(model.y, cov=covariance)
    assert propagate(model, 0.5).log_evidence == pytest.approx(exact, abs=1e-5)


def test_a_softmaxs_evidence_and_mean_are_near_those_by_importance_sampling():
    model, rng = tiny(intercept=True, family=Categorical(3)), np.random.default_rng(0)
    w = rng.normal([*model.fixed_mean, 0, 0, 0], [5, 5, 5, 2, 2, 2], (400_000, 6))
    logs, sites = reference.log_likelihood(model, w), propagate(model, 0.25).sites
    exact = special.logsumexp(logs) - np.log(len(w))
    assert propagate(model, 0.25).log_evidence == pytest.approx(exact, abs=0.6)
    mean = condition(model, 0.25, sites).mean
    np.testing.assert_allclose(mean, special.softmax(logs) @ w, atol=0.3)


def test_the_driver_damps_a_swing_until_it_settles_or_says_that_it_did_not():
    def settles(effort):
        x = np.ones(1)

        def sweep(damping):
            step = -10 * x  # Any damping above 0.2 swings ever wider.
            x[:] += damping * step
            return Sweep(abs(step[0]) < 1e-6, step)

        return drive(sweep, effort)

    assert settles(Effort(100, 0.02))
    assert not settles(Effort(100, 0.3))
    assert not settles(Effort(3, 0.02))
