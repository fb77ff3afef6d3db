import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from statsmodels.duration.survfunc import SurvfuncRight

from stanrvm._evaluation import lifetimes, proportions
from stanrvm._model.rows import Rows
from stanrvm._predictive.scores import Scores


def tables(y, weight, link, survival, horizons):
    cdf = np.full((len(y), 2), 0.5)
    rows, scores = Rows.of(y[:, :0], y, weight), Scores(link, link, link, cdf, survival, link)
    return lifetimes.tabulate(rows, scores, horizons, 1.0, 0.9)


def lives(rng, rows):
    x = rng.normal(size=rows)
    life, watch = np.exp(x) * rng.exponential(size=rows), rng.exponential(2, rows)
    horizons = np.array([0.3, 1, 2])
    truth = np.exp(-horizons / np.exp(x)[:, None])
    return x, life, np.c_[np.minimum(life, watch), life <= watch], truth, horizons


def test_the_concordance_counts_every_pair_as_harrell_does():
    rng = np.random.default_rng(0)
    x, _, y, truth, horizons = lives(rng, 90)
    x, y[:, 0], weight = x.round(1), np.ceil(5 * y[:, 0]) / 5, rng.integers(1, 4, 90) * 1.0
    (time, event), pairs = y.T[:, :, None], np.outer(weight, weight)
    pairs *= event * ((time < time.T) | ((time == time.T) & (event.T == 0)))
    exact = (pairs * (np.sign(x - x[:, None]) + 1) / 2).sum() / pairs.sum()
    assert tables(y, weight, x, truth, horizons).overall.concordance == pytest.approx(exact)


def test_kaplan_meier_is_statsmodels():
    y = lives(np.random.default_rng(1), 200)[2]
    exact = SurvfuncRight(time := y[:, 0].round(1), y[:, 1])
    found = lifetimes.kaplan_meier(time, y[:, 1] > 0, np.ones(200), exact.surv_times)
    np.testing.assert_allclose(found, exact.surv_prob)


def test_the_brier_score_under_censoring_is_that_of_the_whole_lives():
    x, life, y, truth, horizons = lives(np.random.default_rng(2), 40_000)
    whole = (((life[:, None] > horizons) - truth) ** 2).mean()
    naive = (((y[:, :1] > horizons) - truth) ** 2).mean()
    found = tables(y, np.ones(len(y)), x, truth, horizons).overall.brier
    assert abs(found - whole) < 0.003 < abs(naive - whole) / 5


def test_the_intervals_are_as_wide_as_the_estimates_vary():
    rng, results = np.random.default_rng(3), []
    for _ in range(80):
        x, _, y, truth, horizons = lives(rng, 150)
        results.append(tables(y, np.ones(150), x, truth, horizons))
    for name in ("concordance", "brier"):
        widths = [np.ptp(each.overall_intervals.loc[name]) for each in results]
        sd = np.std([each.overall[name] for each in results])
        assert np.mean(widths) / 3.29 == pytest.approx(sd, rel=0.25)


def test_the_metrics_of_trials_are_those_of_one_row_for_each():
    rng = np.random.default_rng(4)
    p, n = rng.uniform(0.1, 0.9, 50).round(1), rng.integers(1, 9, 50)
    y = np.c_[k := rng.binomial(n, p), n - k] * 1.0
    scores = Scores(p, p, p, np.full((50, 2), 0.5), y[:, :0], p)
    found = proportions.tabulate(Rows.of(y[:, :0], y, np.ones(50)), scores, 1.0, 0.9).overall
    each, chance = np.tile([1, 0], 50).repeat(y.ravel().astype(int)), p.repeat(n)
    assert found.roc_auc == pytest.approx(roc_auc_score(each, chance))
    assert found.brier == pytest.approx(((each - chance) ** 2).mean())
    assert found.log_loss == pytest.approx(-np.log(np.where(each, chance, 1 - chance)).mean())
