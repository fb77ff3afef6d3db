import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from stanrvm import rvm
from stanrvm._fitting import train
from stanrvm._fitting.varying_effect import _log_sd_regression
from tests.examples import normal_features, with_studies

pytestmark = pytest.mark.filterwarnings("ignore:Predicting far")


def trial(rows, seed):
    rng = np.random.default_rng(seed)
    table = normal_features(rng, rows, 2).assign(treated=np.arange(rows) % 2)
    return table.assign(clinic=rng.choice(list("abcdefgh"), rows)), rng.normal(size=rows)


def costs(rows, seed):
    """The treatment doubles a cost, so it adds far more to some rows than to others."""
    table, noise = trial(rows, seed)
    return table.assign(y=np.exp(0.8 * table.x0 + 0.7 * table.treated + 0.4 * noise))


@pytest.mark.parametrize("groups", with_studies(["", " + (1 | clinic)"], [" + (1 | clinic)"]))
@pytest.mark.parametrize("engine", with_studies(["ep", "evidence", "nuts"], ["nuts"]))
def test_intervals_cover_in_each_arm_and_each_third(engine, groups):
    """With the engine's own noise, the lowest third is covered two times in three."""
    formula, new = f"y ~ linear(treated) + x0 + x1{groups}", costs(3_000, seed=100)
    band = rvm(formula, costs(600, seed=0), engine=engine, seed=1).predict_interval(new)
    is_covered = new.y.between(band.lower, band.upper)
    thirds = pd.qcut(0.8 * new.x0 + 0.7 * new.treated, 3, labels=False)
    for region in (thirds, new.treated):
        assert is_covered.groupby(region).mean().between(0.82, 0.97).all()


def test_an_effect_that_is_constant_leaves_the_noise_as_it_was(monkeypatch):
    table, noise = trial(600, seed=0)
    table["y"] = table.x0 + 0.5 * table.treated + np.exp(0.7 * table.x0) * noise

    def widths():
        fit = rvm("y ~ linear(treated) + x0 + x1", table, engine="ep", seed=1, draws=100)
        band = fit.predict_interval(table)
        return band.upper - band.lower

    moved = widths()
    monkeypatch.setattr(train, "with_noise_about_mean", lambda _, draws, __: draws)
    np.testing.assert_allclose(moved, widths(), rtol=0.05)


def test_the_log_sd_regression_is_half_a_gamma_regression_of_the_squares():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(200, 2))
    squares, count = np.exp(columns @ [1, -0.5]) * rng.chisquare(1, 200), np.full(200, 1e3)
    gamma = sm.families.Gamma(sm.families.links.Log())
    theirs = sm.GLM(squares, sm.add_constant(columns), gamma).fit().params
    np.testing.assert_allclose(
        _log_sd_regression(columns, squares, count), theirs / 2, atol=1e-3
    )
