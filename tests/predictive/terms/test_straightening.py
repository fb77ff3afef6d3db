import numpy as np
import pandas as pd
import pytest

from stanrvm import rvm
from tests.examples import skewed

pytestmark = pytest.mark.filterwarnings("ignore:Predicting far")
EP = {"engine": "ep", "seed": 1, "draws": 250}


@pytest.mark.parametrize("family", ["gamma", "lognormal", "transformed", "auto"])
def test_beyond_the_data_a_mean_goes_on_as_a_straight_line(family):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 4, 120)
    fit = rvm("y ~ x", {"x": x, "y": rng.gamma(5, 2 * x)}, family=family, **EP)
    assert 0.2 < fit.predict({"x": 16.0}).iloc[0] / 160 < 3
    assert fit.predict({"x": 1_600.0}).iloc[0] / 16_000 < 3


def test_an_offset_and_a_linear_term_keep_their_meaning_there():
    table = skewed(200).assign(t=1.0 + np.arange(200) % 3)
    fit = rvm("price ~ x0 + linear(x1) + offset(log(t))", table, family="gamma", **EP)
    rows = pd.DataFrame({"x0": 9.0, "x1": [0, 0, 30], "t": [1, 1e6, 1]})
    base, longer, moved = fit.predict_draws(rows, "link").reshape(-1, 3).T
    np.testing.assert_allclose(longer - base, np.log(1e6))
    np.testing.assert_allclose(moved - base, 30 * fit.draws().x1)
