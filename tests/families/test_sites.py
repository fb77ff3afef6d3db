import numpy as np
import pytest

from stanrvm._families.bernoulli import Bernoulli
from stanrvm._families.sites import Quadrature, Sites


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
