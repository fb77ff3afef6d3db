import numpy as np
import pytest

from stanrvm._approximation.local_trend import LocalTrend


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


@pytest.mark.parametrize("unit", [1e-90, 1e90])
def test_the_trend_is_the_same_in_any_units(unit):
    places, values = np.arange(20.0), np.random.default_rng(0).normal(size=20).cumsum()
    plain, scaled = (LocalTrend.of(places, u * values, np.ones(20) / u**2) for u in (1, unit))
    forecasts = [trend.forecasts(50, np.random.default_rng(0)) for trend in (plain, scaled)]
    np.testing.assert_allclose(forecasts[1] / unit, forecasts[0], atol=1e-8)
