"""The learnt shape of a noise, against the distributions that made its residuals."""

import numpy as np
import pytest
from scipy import integrate, stats

from stanrvm._families.noise_shape import learn_shape

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def learnt(errors):
    return learn_shape(errors, np.ones(len(errors)))[0]


def test_normal_residuals_seldom_get_a_shape():
    shapes = [learnt(np.random.default_rng(seed).normal(size=300)) for seed in range(200)]
    assert sum(shape is not None for shape in shapes) <= 4


@pytest.mark.parametrize("truth", [stats.expon(), stats.t(5), stats.gumbel_l()])
def test_the_quantiles_are_near_those_of_the_true_noise(truth):
    shape = learnt(truth.rvs(4_000, random_state=0))
    expected = (truth.ppf(LEVELS) - truth.mean()) / truth.std()
    np.testing.assert_allclose(shape.quantiles(LEVELS), expected, atol=0.1)
    np.testing.assert_allclose(shape.cdf(shape.quantiles(LEVELS)), LEVELS, atol=1e-4)


def test_its_quadrature_gives_the_moments_of_its_density():
    shape = learnt(stats.expon().rvs(1_000, random_state=0))
    nodes, weights = shape.quadrature
    for function in (np.ones_like, np.positive, np.square, lambda e: np.exp(e / 2)):
        exact = integrate.quad(
            lambda e, f=function: f(e) * np.exp(shape.log_density(e)), -20, 30
        )
        assert weights @ function(nodes) == pytest.approx(exact[0], abs=1e-4)
    assert weights @ nodes**2 == pytest.approx(1)
