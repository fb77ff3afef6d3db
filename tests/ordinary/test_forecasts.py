"""Intervals past the training range, and forecasts in time."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.statespace.structural import UnobservedComponents

from stanrvm import RVMWarning, datasets, plots, rvm
from tests.examples import encode
from tests.ordinary.tables import CYCLES, PANELS, cycle, panel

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


EP = {"engine": "ep", **FAST}


def panel_coverage(kind, seed):
    past, future = panel(kind, seed)
    band = rvm("y ~ .", past, **EP).predict_interval(future)
    return future.y.between(band.lower, band.upper).mean()


@pytest.mark.slow
@pytest.mark.parametrize("kind", PANELS)
def test_each_series_of_a_panel_is_forecast(kind):
    assert np.mean([panel_coverage(kind, seed) for seed in (0, 1)]) > 0.7


@pytest.mark.study
@pytest.mark.parametrize("kind", PANELS)
def test_over_many_panels_the_intervals_cover(kind):
    assert np.mean([panel_coverage(kind, seed) for seed in range(24)]) > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("kind", CYCLES)
def test_a_pattern_that_the_dates_have_shown_goes_on(kind):
    past, future = cycle(kind, 0)
    errors = rvm("y ~ date", past, **EP).predict(future) - future.truth
    assert abs(errors[future.is_peak].mean()) < 0.25 * 30
    assert abs(errors[~future.is_peak].mean()) < 3


def test_a_class_that_the_weekday_decides_stays_decided():
    dates = pd.date_range("2022", periods=214)
    table = pd.DataFrame({"date": dates, "y": dates.day_of_week != 2})
    chance = rvm("y ~ date", table[:200], **EP).predict_proba(table[200:])[True]
    assert np.abs(chance - table.y[200:]).max() < 0.1


@pytest.mark.parametrize("mistyped", ["2022-05-03", "2012-05-03", "2201-05-03"])
def test_one_mistyped_date_is_named_and_moves_no_forecast(mistyped):
    table = walk(1)
    spoilt = table[:200].assign(day=lambda d: d.day.mask(d.index == 122, mistyped))
    with pytest.warns(
        RVMWarning, match=f"far from all the other dates: {mistyped} .*index 122"
    ):
        fit = rvm("y ~ day", spoilt, **EP)
    without = rvm("y ~ day", table[:200].drop(122), **EP)
    pd.testing.assert_series_equal(fit.predict(table[200:]), without.predict(table[200:]))


def test_dates_with_a_long_tail_or_a_common_code_are_all_kept():
    rng = np.random.default_rng(0)
    ages = pd.to_timedelta(rng.exponential(300, 200).round(), "D")
    dates = pd.Series(pd.Timestamp("2024") - ages)
    for day in (dates, dates.mask(dates.index < 15, "2015-01-01")):
        assert (
            len(encode("y ~ day", pd.DataFrame({"day": day, "y": rng.normal(size=200)})).rows)
            == 200
        )


def test_the_band_of_a_date_goes_on_as_a_forecast():
    from matplotlib.figure import Figure

    table = walk(0)[:200]
    ax = plots.regression_band(rvm("y ~ day", table, **EP), ax=Figure().subplots())
    assert ax.lines[0].get_xdata()[-1] == table.day.max() + pd.Timedelta(days=40)
