import numpy as np
import pytest
import statsmodels.formula.api as smf

from stanrvm import rvm
from tests.examples import normal_features


@pytest.mark.parametrize("seed", range(3))
def test_a_weak_effects_interval_is_between_least_squares_for_a_line_and_for_a_curve(seed):
    """It allows for a curve, so it must not equal the line's."""
    rng = np.random.default_rng(seed)
    table = normal_features(rng, 300, 12)
    table["y"] = 2 * table.x0 + 0.12 * table.x1 + rng.normal(size=300)
    found = rvm("y ~ .", table, engine="ep", seed=1).effects(terms={"x1": (-0.5, 0.5)}).iloc[0]
    line = smf.ols("y ~ x0 + x1", table).fit().conf_int(0.1).loc["x1"].to_numpy()
    curved = smf.ols("y ~ x0 + x1 + np.tanh(x1) + np.exp(-x1**2 / 2)", table).fit()
    curve = curved.t_test([0, 0, 1, 2 * np.tanh(0.5), 0]).conf_int(0.1)[0]
    assert (found.lower + found.upper) / 2 == pytest.approx(line.mean(), abs=0.04)
    assert np.ptp(line) < found.upper - found.lower < np.ptp(curve)
    if not seed:
        np.testing.assert_allclose([found.lower, found.upper], line, atol=0.06)
