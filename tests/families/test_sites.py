import numpy as np
import pandas as pd
import pytest
from scipy import stats

from stanrvm import rvm
from stanrvm._families.bernoulli import Bernoulli
from stanrvm._families.sites import Quadrature, Sites
from stanrvm._families.weibull import Weibull


@pytest.mark.parametrize("variance", [1e-6, 0.1, 4])
def test_quadrature_gives_the_logistic_closed_form(variance):
    """That form is itself an approximation, by three normal CDFs."""
    y, mean, count = np.tile([0.0, 1], 7), np.linspace(-4, 4, 14), np.ones(14)
    offset, flat = np.linspace(1, -1, 14), Sites(np.zeros(14), np.zeros(14))
    rules = (
        Bernoulli().site_rule(y, offset, count, Bernoulli().estimator()),
        Quadrature(Bernoulli().estimator(), y, offset, count),
    )
    posterior = flat, mean, np.full(14, variance)
    closed, general = (rule.updated(*posterior) for rule in rules)
    np.testing.assert_allclose(general.precision, closed.precision, atol=5e-3)
    np.testing.assert_allclose(general.shift, closed.shift, atol=2e-2)
    np.testing.assert_allclose(*(rule.log_normalisers(*posterior) for rule in rules), atol=1e-2)
    np.testing.assert_allclose(*(rule.errors(*posterior) for rule in rules), atol=1e-9)


def test_a_site_in_a_straight_tail_promises_little_more_than_its_row_can_gain():
    y, eta, aux = np.array([[1.0, 1.0]]), np.array([4.0]), {"scale": 0.5}
    rule = Weibull().site_rule(y, np.zeros(1), np.ones(1), Weibull().estimator())
    sites = rule.not_overstated(rule._matched(eta, np.full(1, 0.01), eta, aux), eta)
    promised = sites.log_value(sites.shift / sites.precision) - sites.log_value(eta)
    life = stats.weibull_min(2, scale=np.exp([0.0, 4.0]))
    assert promised[0] == pytest.approx(-np.diff(life.logpdf(1))[0] + 2, abs=0.1)


@pytest.mark.parametrize("seed", range(2))
def test_lives_that_a_short_kernel_fits_give_their_scale(seed):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=160), rng.uniform(1, 2, 160)
    life = np.exp(x + np.sin(3 * x * z) + 0.3 * rng.normal(size=160))
    table = pd.DataFrame({"x": x, "z": z, "t": life, "e": rng.random(160) < 0.7})
    fit = rvm("Surv(t, e) ~ x + z", table, family="weibull", engine="ep", draws=50)
    assert 0.2 < fit.draws().scale.mean() < 0.36
