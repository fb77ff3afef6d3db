import numpy as np
import pytest
from scipy import integrate, special, stats

from stanrvm._families import Bernoulli
from stanrvm._gaussian.propagation import condition, log_evidence, propagate
from stanrvm._gaussian.scale import settle
from stanrvm._model import Likelihood


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(1)
    x = rng.normal(size=40)
    y = (rng.random(40) < special.expit(2 * x - 1)).astype(float)
    count = rng.integers(1, 3, 40).astype(float)
    return Likelihood.with_intercept(np.column_stack([np.ones(40), x]), y, count)


def quadrature(model, alpha):
    axis = np.linspace(-9, 9, 241)
    w = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    density = special.log_expit((2 * model.y - 1) * (w @ model.phi.T)) @ model.count
    density += stats.norm.logpdf(w, [model.intercept_mean[0], 0], [5, alpha**-0.5]).sum(1)
    share = special.softmax(density)
    mean = share @ w
    evidence = special.logsumexp(density) + 2 * np.log(axis[1] - axis[0])
    return evidence, mean, np.sqrt(share @ (w - mean) ** 2)


@pytest.mark.parametrize(("mean", "sd"), [(0, 0.1), (2, 1), (-3, 4)])
def test_the_smoothed_likelihood_matches_quadrature(mean, sd):
    exact = integrate.quad(
        lambda f: special.expit(f) * stats.norm.pdf(f, mean, sd), -60, 60, points=[mean]
    )[0]
    log_mass = Bernoulli.smoothed(np.ones(1), np.array([mean]), np.array([sd**2]))[0]
    assert np.exp(log_mass[0]) == pytest.approx(exact, abs=1e-4)


def test_moments_and_evidence_match_quadrature(model):
    evidence, mean, sd = quadrature(model, 0.2)
    sites = propagate(model, 0.2)
    normal = condition(model, 0.2, sites)
    assert log_evidence(model, 0.2, sites) == pytest.approx(evidence, abs=0.05)
    np.testing.assert_allclose(normal.mean, mean, atol=0.05)
    np.testing.assert_allclose(np.sqrt(np.diag(normal.covariance)), sd, rtol=0.08)


def test_the_common_precision_maximises_the_exact_evidence(model):
    grid = np.linspace(-4, 2, 31)
    exact = [quadrature(model, np.exp(at))[0] - 0.5 * ((at - 3) / 3) ** 2 for at in grid]
    assert settle(model, 3, 3).log_alpha == pytest.approx(grid[np.argmax(exact)], abs=0.25)
