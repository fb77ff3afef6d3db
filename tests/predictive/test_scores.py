import numpy as np
import pytest
from scipy import stats

from stanrvm import rvm
from tests.examples import skewed


def test_crps_and_coverage_are_those_of_a_normal_forecast():
    rng = np.random.default_rng(0)
    table = skewed(900).assign(y=lambda d: d.x0 + rng.normal(size=900))
    fit = rvm("y ~ linear(x0)", table[:600], family="gaussian", noise=1.0, engine="ep", seed=1)
    new = table[600:].assign(y=lambda d: d.y + 9 * (d.x0 > d.x0.quantile(2 / 3)))
    z, found = new.y - fit.predict(new), fit.evaluate(new)
    exact = z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5
    assert found.overall.crps == pytest.approx(exact.mean(), rel=0.005)
    assert found.constant.crps == pytest.approx(
        np.abs(np.subtract.outer(*[new.y.values] * 2)).mean() / 2
    )
    thirds = found.overall[["coverage_low", "coverage_middle", "coverage_high"]]
    np.testing.assert_allclose(thirds, [0.9, 0.9, 0], atol=0.08)
