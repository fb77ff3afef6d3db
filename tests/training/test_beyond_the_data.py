"""Intervals past the training range, and forecasts in time."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.statespace.structural import UnobservedComponents

from stanrvm import RVMWarning, datasets, rvm
from stanrvm._approximation.local_trend import LocalTrend

FAST = {"seed": 1, "draws": 250}


def walk(seed, size=230):
    rng = np.random.default_rng(seed)
    y = np.cumsum(rng.normal(size=size)) + rng.normal(size=size)
    return pd.DataFrame({"day": pd.date_range("2021", periods=size), "y": y})


def test_the_filter_ends_in_the_state_that_a_gaussian_process_has():
    rng = np.random.default_rng(0)
    places, values = np.r_[0, np.sort(rng.uniform(0, 4, 11))], rng.normal(size=12)
    trend, size = LocalTrend.of(places, values, np.full(12, 4.0)), values.var() + 1 / 48
    low, high = np.minimum.outer(places, places), np.maximum.outer(places, places)
    for at in (1, 100, 199, 304):  # These points of the grid take the noise as it is stated.
        prior = 100 * size * (1 + np.outer(places, places) / places[-1] ** 2)
        prior += trend.level_rate[at] * low + trend.slope_rate[at] * low**2 * (
            high / 2 - low / 6
        )
        gain = np.linalg.solve(prior + np.eye(12) / 4, prior[-1])
        assert trend.mean[0, at] == pytest.approx(
            values.mean() + gain @ (values - values.mean())
        )
        assert trend.covariance[0, 0, at] == pytest.approx(prior[-1, -1] - gain @ prior[-1])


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


def test_a_warning_names_a_row_of_a_multiindex_as_it_is_typed():
    fit = rvm("y ~ day", walk(0, 40), engine="ep", **FAST)
    far = pd.DataFrame({"day": [pd.Timestamp("2040")], "a": 1, "b": 2}).set_index(["a", "b"])
    with pytest.warns(RVMWarning, match=r"at index \(1, 2\)"):
        fit.predict(far)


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


def test_with_a_date_the_summary_has_figures_for_later_rows(few_folds):
    summary = rvm("y ~ day", walk(1), engine="ep", **FAST).summary()
    assert summary.later.overall.rmse > 1.3 * summary.evaluation.overall.rmse
    assert "later" in str(summary).lower()
