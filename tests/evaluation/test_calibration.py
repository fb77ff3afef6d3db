import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn import metrics

from stanrvm._evaluation.calibration import slope_and_intercept, smooth_curve
from tests.examples import responses

NAMES = ["calibration_slope", "calibration_intercept"]


def by_statsmodels(y, p, weight):
    options = {"family": sm.families.Binomial(), "freq_weights": weight}
    slope = sm.GLM(y, sm.add_constant(logit(p)), **options).fit()
    level = sm.GLM(y, np.ones(len(y)), offset=logit(p), **options).fit()
    return [[each.params[-1], *each.conf_int(0.1)[-1]] for each in (slope, level)]


def test_the_slope_and_intercept_are_those_of_statsmodels(fit_of):
    fit, new = fit_of("bernoulli", "evidence"), responses(400, seed=3)
    weight = 1 + np.arange(400) % 3
    found, p = fit.evaluate(new, weights=weight), fit.predict_proba(new)["fraud"].to_numpy()
    own = np.c_[found.overall[NAMES], found.overall_intervals.loc[NAMES]]
    wanted = by_statsmodels((new.y == "fraud").to_numpy(float), p, weight)
    np.testing.assert_allclose(own, wanted, atol=1e-3)


def test_each_of_many_classes_has_its_own(fit_of):
    fit, new = fit_of("categorical", "nuts"), responses(300, seed=3)
    table = fit.evaluate(new).per_class
    for label, p in fit.predict_proba(new).items():
        own = table.loc[label, [n + end for n in NAMES for end in ("", "_lower", "_upper")]]
        wanted = by_statsmodels((new.kind == label).to_numpy(float), p.to_numpy(), np.ones(300))
        np.testing.assert_allclose(own, np.ravel(wanted), atol=1e-3)


@pytest.mark.parametrize("p", [[0.1, 0.2, 0.7, 0.9], [0.3] * 4, [0, 0, 1, 1]])
def test_the_slope_is_undefined_if_the_outcomes_are_separated(p):
    found = slope_and_intercept(np.array([0.0, 0, 1, 1]), np.array(p), np.ones(4), np.ones(2))
    assert np.isnan(found[0]["calibration_slope"])
    assert np.isfinite(found[0]["calibration_intercept"])


def test_the_intervals_allow_for_sampling_by_outcome():
    rng, unit, found, widths = np.random.default_rng(0), np.array([20.0, 1]), [], []
    for _ in range(200):
        p = expit(rng.normal(-4, 1, 6_000))
        y = 1.0 * (rng.random(len(p)) < p)
        kept = rng.random(len(p)) < 1 / unit[y.astype(int)]
        estimates, draws = slope_and_intercept(
            y[kept], p[kept], unit[y[kept].astype(int)], unit
        )
        found.append([estimates[name] for name in NAMES])
        widths.append([draws[name].std() for name in NAMES])
    np.testing.assert_allclose(np.mean(widths, 0), np.std(found, 0), rtol=0.15)


def test_the_smooth_curve_finds_a_bend():
    rng = np.random.default_rng(0)
    x = rng.uniform(-4, 2, 20_000)
    y = 1.0 * (rng.logistic(size=len(x)) < 2 * np.tanh(x / 2))
    curve = smooth_curve(y, expit(x), np.ones(len(x)), np.ones(2), 0.9)
    true = expit(2 * np.tanh(logit(curve.predicted) / 2))
    np.testing.assert_allclose(curve.observed, true, atol=0.025)


def test_net_benefit_is_by_its_definition(fit_of):
    fit, new = fit_of("bernoulli", "evidence"), responses(300, seed=3)
    p, y = fit.predict_proba(new)["fraud"], new.y == "fraud"
    for cut, own in fit.thresholds(new, at=[0, 0.1, 0.6]).net_benefit.items():
        assert own == pytest.approx(((p >= cut) * (y - ~y * cut / (1 - cut))).mean())
    assert fit.thresholds(new, at=1).net_benefit.item() == 0


def test_the_constant_is_the_best_one_for_the_rows(fit_of):
    new = responses(200, seed=3)
    y, mean = new.y == "fraud", np.full(200, new.cost.mean())
    share = np.full(200, y.mean())
    assert fit_of("bernoulli", "evidence").evaluate(new).constant.to_dict() == pytest.approx(
        {
            "roc_auc": 0.5,
            "average_precision": metrics.average_precision_score(y, share),
            "log_loss": metrics.log_loss(y, share),
            "brier": metrics.brier_score_loss(y, share),
        }
    )
    new = new.assign(x1=new.x1.clip(-1, 1), x2=new.x2.clip(1, 4))
    own = fit_of("gaussian", "evidence").evaluate(new).constant
    assert own.rmse == pytest.approx(metrics.root_mean_squared_error(new.cost, mean))
