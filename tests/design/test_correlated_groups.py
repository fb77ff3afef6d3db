"""(x | g), against statsmodels' mixed model."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from stanrvm import load, rvm
from tests.examples import expected

FORMULA, NAMES = "y ~ linear(t) + (t | g)", ["sd(g)", "sd(t | g)", "cor(Intercept, t | g)"]


def growth(groups=60, seed=0):
    rng, g = np.random.default_rng(seed), np.arange(groups).repeat(6)
    b = rng.multivariate_normal([0, 0], [[4, -0.6], [-0.6, 0.25]], groups)[g]
    t = np.tile(np.arange(6.0), groups)
    return pd.DataFrame(
        {"g": g, "t": t, "y": b[:, 0] + (1 + b[:, 1]) * t + rng.normal(0, 0.7, len(g))}
    )


@pytest.mark.parametrize("engine", ["nuts", "ep", "evidence"])
def test_the_estimates_are_those_of_restricted_maximum_likelihood(engine):
    data = growth()
    fit = rvm(FORMULA, data, engine=engine, seed=1)
    theirs = smf.mixedlm("y ~ t", data, groups="g", re_formula="~t").fit()
    sd, found = np.sqrt(np.diag(theirs.cov_re)), fit.coefficients()
    wanted = [*theirs.fe_params, *sd, theirs.cov_re.iloc[0, 1] / sd.prod()]
    found = found.loc[["Intercept", "t", *NAMES]]
    assert fit.diagnostics.ok
    assert ((found["mean"] - wanted).abs() < found.sd / 2).all()
    effects = pd.DataFrame(theirs.random_effects).to_numpy().ravel()
    np.testing.assert_allclose(fit.group_effects()["mean"], effects, atol=0.15)


def test_moving_the_origin_changes_no_prediction_of_a_known_or_a_new_group():
    new = pd.DataFrame({"g": [3, 3, 999, 999], "t": [0.0, 9, 0, 9]})
    first, second = (
        rvm(FORMULA, growth().assign(t=lambda d, by=by: d.t + by), engine="ep", seed=1)
        .predict_interval(new.assign(t=new.t + by))
        for by in (0, 2010)
    )  # fmt: skip
    np.testing.assert_allclose(first, second, atol=1e-6)


def test_a_new_groups_spread_follows_the_correlation_and_survives_saving(tmp_path):
    fit, new = (
        rvm(FORMULA, growth(), engine="ep", seed=1),
        {"g": [999] * 3, "t": [0.0, 2.5, 10]},
    )
    first, second, cor = fit.draws()[NAMES].to_numpy().T[..., None]
    t = np.array(new["t"])
    variance = (first**2 + 2 * cor * first * second * t + (second * t) ** 2).mean(axis=0)
    np.testing.assert_allclose(fit.predict_draws(new).var(axis=(0, 1)), variance, rtol=0.08)
    fit.save(tmp_path / "fit.rvm")
    np.testing.assert_array_equal(expected(load(tmp_path / "fit.rvm"), new), expected(fit, new))
