import numpy as np
import pytest
from scipy.integrate import quad
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

from stanrvm import RVMWarning, rvm
from stanrvm._families.flexible import Flexible
from stanrvm._families.weibull import Weibull
from tests.examples import (
    normal_features,
)

EP = {"engine": "ep", "seed": 1, "draws": 250}


def relapses(rows=600, seed=0):
    """Proportional hazards, with an early peak and then a long, low tail."""
    rng = np.random.default_rng(seed)
    table = normal_features(rng, rows, 2)
    hazard = rng.exponential(size=rows) * np.exp(-0.7 * table.x0 + 0.3 * table.x1)
    life = np.interp(hazard, [0, 0.05, 0.7, 1, 100], [0, 1, 2, 10, 3_000])
    watch = rng.uniform(1, 20, rows)
    return table.assign(time=np.minimum(life, watch), event=1 * (life <= watch))


def with_slopes(family, slopes):
    return {p.name: np.array([s]) for p, s in zip(family.auxiliary, slopes, strict=True)}


def test_with_equal_slopes_it_is_a_weibull():
    family, y = Flexible(), np.array([[[0.1, 1]], [[1.3, 0]], [[9.0, 1]]])
    aux, eta = with_slopes(family, [2.0] * 3), np.array([[0.3], [-1.0], [-4.0]])
    as_weibull = -(eta + family.baseline(np.array(1.0), aux)) / 2, {"scale": 0.5}
    for name in ("log_likelihood", "cdf"):
        theirs = getattr(Weibull(), name)(y, *as_weibull)
        np.testing.assert_allclose(getattr(family, name)(y, eta, aux), theirs)
    np.testing.assert_allclose(family.mean(eta, aux), Weibull().mean(*as_weibull), rtol=1e-4)


@pytest.mark.parametrize("eta", [-3.06, 0.4, 2.3])
def test_the_mean_is_the_area_under_the_curve_and_quantiles_invert_it(eta):
    family, eta = Flexible(), np.array([[eta]])
    aux = with_slopes(family, [3.0, 0.4, 0.8])

    def cdf(time):
        return family.cdf(np.array([time, 1.0]), eta, aux).item()

    area = quad(lambda u: np.exp(u) * (1 - cdf(np.exp(u))), -15, 15, limit=200)[0]
    assert family.mean(eta, aux).item() == pytest.approx(area, rel=2e-3)
    for level in (0.01, 0.5, 0.97):
        time = family.quantile_function(np.array([level]), aux)(eta).item()
        assert cdf(time) == pytest.approx(level)


@pytest.mark.parametrize("engine", ["ep", "nuts"])
def test_coefficients_are_coxs_log_hazard_ratios(engine):
    table = relapses()
    fit = rvm("Surv(time, event) ~ linear(x0 + x1)", table, engine=engine, seed=1)
    cox = PHReg(table.time, table[["x0", "x1"]], table.event).fit()
    ours = fit.coefficients().loc[["x0", "x1"]]
    assert (fit.family, fit.diagnostics.ok) == ("flexible", True)
    assert (np.abs(ours["mean"] - cox.params) < cox.bse / 3).all()
    np.testing.assert_allclose(ours.sd, cox.bse, rtol=0.1)


def test_the_plain_call_follows_kaplan_meier_where_a_weibull_cannot():
    table = relapses()
    curve = SurvfuncRight(table.time, table.event)
    times, observed = curve.surv_times[::10], curve.surv_prob[::10]
    fits = [rvm("Surv(time, event) ~ .", table, family=f, **EP) for f in ("auto", "weibull")]
    gaps = [np.abs(f.predict_survival(table, times).mean() - observed).max() for f in fits]
    assert gaps[0] < 0.04 < 0.08 < gaps[1]


def test_the_plain_call_takes_a_lognormal_where_hazards_are_far_from_proportional():
    rng = np.random.default_rng(0)
    table = normal_features(rng, 800, 1)
    table["time"] = np.exp(2 * table.x0 + rng.normal(0, 0.4, 800))
    assert rvm("Surv(time) ~ x0", table, **EP).family == "lognormal"


@pytest.mark.usefixtures("few_folds")
def test_a_mean_life_that_is_mostly_assumed_says_so_and_the_summary_shows_risks():
    table = relapses(150)
    table = table.assign(time=table.time.clip(upper=4), event=table.event * (table.time < 4))
    fit = rvm("Surv(time, event) ~ x0", table, family="flexible", **EP)
    with pytest.warns(RVMWarning, match="Most of the mean life lies past the last event"):
        fit.predict({"x0": -1.0})
    with pytest.warns(RVMWarning, match=r"Take them from at_time"):
        fit.effects()
    summary = fit.summary()
    assert "average change in P(event by" in str(summary)
    assert np.nanmean(np.abs(summary.survival.predicted - summary.survival.observed)) < 0.06
