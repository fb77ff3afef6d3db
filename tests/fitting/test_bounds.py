"""A bound needs a pile or evidence. Whole numbers stay whole."""

import numpy as np
import pandas as pd
import pytest

from stanrvm import rvm
from tests.predictors import EP

pytestmark = pytest.mark.filterwarnings("ignore:Predicting far")


def line(start, slope, sd, rows=200):
    x = np.linspace(0, 1, rows)
    y = start + slope * x + np.random.default_rng(0).normal(0, sd, rows)
    return pd.DataFrame({"x": x, "y": y})


@pytest.mark.parametrize(
    ("start", "slope", "sd"), [(10, -7, 0.5), (0.3, 0.6, 0.02), (-10, 7, 0.5), (40, 50, 2)]
)
def test_a_straight_line_goes_through_0_and_1_and_100(start, slope, sd):
    fit = rvm("y ~ linear(x)", line(start, slope, sd), **EP)
    assert fit.predict({"x": 2}).item() == pytest.approx(start + 2 * slope, abs=sd)


@pytest.mark.parametrize("sign", [1, -1])
def test_amounts_that_crowd_towards_0_get_that_bound(sign):
    table = line(0, 0, 1).assign(y=lambda d: sign * np.exp(d.x + d.y))
    band = rvm("y ~ linear(x)", table, **EP).predict_interval(table, 0.99)
    assert (sign * band[["lower", "upper"]]).min(axis=None) == 0


def test_whole_numbers_have_the_cdf_and_the_draws_of_whole_numbers():
    table = line(20, 6, 1.0, 1_000).round({"y": 0})
    fit = rvm("y ~ x", table, **EP)
    assert fit.family == "gaussian"
    at, later = fit.predict_cdf(table, [22, 22.9]).mean()
    assert at == later == pytest.approx((table.y <= 22).mean(), abs=0.025)
    assert (fit.predict_draws(table[:5], "observation") % 1 == 0).all()
