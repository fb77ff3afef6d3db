"""Intervals past the training range, and forecasts in time."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.statespace.structural import UnobservedComponents

from stanrvm import datasets, rvm

FAST = {"seed": 1, "draws": 250}


def walk(seed, size=230):
    rng = np.random.default_rng(seed)
    y = np.cumsum(rng.normal(size=size)) + rng.normal(size=size)
    return pd.DataFrame({"day": pd.date_range("2021", periods=size), "y": y})


@pytest.mark.parametrize("way", ["ep", "evidence", "sparsified", "nuts"])
def test_a_random_walk_is_forecast_as_by_a_local_level_model(way):
    table = walk(0)
    fit = rvm("y ~ day", table[:200], engine="ep" if way == "sparsified" else way, seed=1)
    band = (fit.sparsify() if way == "sparsified" else fit).predict_interval(table[200:])
    level = UnobservedComponents(table.y[:200].to_numpy(), "local level").fit(disp=False)
    theirs = level.get_forecast(30).conf_int(0.1)
    ratio = (band.upper - band.lower) / np.ptp(theirs, axis=1)
    assert ratio.between(0.7, 1.6).all()
    assert abs(band["mean"].iloc[0] - theirs[0].mean()) < 1


def test_most_later_readings_of_real_cracks_are_covered():
    cracks = datasets.load("cracks")
    formula, is_early = "length ~ cycles + (0 + cycles | unit)", cracks.cycles <= 80
    fit = rvm(formula, cracks[is_early], engine="ep", seed=1)
    assert fit.evaluate(cracks[~is_early]).overall.coverage >= 0.75


def test_intervals_widen_past_a_curve_and_hardly_past_a_line():
    rng = np.random.default_rng(0)
    x, noise, growth = rng.uniform(0, 1, 150), rng.normal(0, 0.05, 150), []
    for y in (np.sin(7 * x), x - 0.5):
        fit = rvm("y ~ x", {"x": x, "y": y + noise}, engine="ep", **FAST)
        band = fit.predict_interval({"x": [0.5, 1.5]})
        inside, beyond = band.upper - band.lower
        growth.append(beyond / inside)
    assert growth[0] > 8
    assert growth[1] < 2.5
