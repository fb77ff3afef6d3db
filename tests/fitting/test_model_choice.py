"""The plain call on numbers: which family it picks, what its noise follows, and its bounds."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from stanrvm import RVMError, RVMWarning, rvm
from stanrvm._api.fit import model_of
from stanrvm._validation.folds import Folds
from stanrvm._validation.refits import refits
from tests.examples import (
    normal_features,
    skewed,
)

pytestmark = pytest.mark.filterwarnings("ignore:Predicting far")
EP = {"engine": "ep", "seed": 1, "draws": 250}


def thirds_covered(fit, new, along):
    band = fit.predict_interval(new)
    return (
        new.y.between(band.lower, band.upper).groupby(pd.qcut(along, 3), observed=True).mean()
    )


def rmse(fit, new, truth):
    return np.sqrt(np.mean((fit.predict(new) - truth) ** 2))


@pytest.mark.parametrize(
    ("response", "families"),
    [
        ("price", ["transformed"]),
        ("calls", ["negative_binomial"]),
        ("claim", ["hurdle"]),
        ("share", ["beta"]),
        ("rate", ["hurdle"]),
    ],
)
def test_each_kind_of_response_gets_its_family_and_no_impossible_bound(response, families):
    table = skewed(1_800).rename(columns={response: "y"})
    fit, new = rvm("y ~ x0 + x1", table[:300], **EP), table[300:]
    assert fit.family in families
    band = fit.predict_interval(new, 0.999)
    assert band.lower.min() >= 0
    assert band.upper.max() <= (1 if table.y.max() <= 1 else np.inf)
    assert thirds_covered(fit, new, new.x0).min() > 0.84


def test_gaussian_tables_with_constant_noise_get_just_that():
    plain = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        table = normal_features(rng, 120, 3)
        table["y"] = 10 * (seed % 2) + np.sin(2 * table.x0) * (seed % 3) + rng.normal(size=120)
        fit = rvm("y ~ .", table, **EP)
        plain += fit.family == "gaussian" and "no evidence that it varies" in str(fit)
    assert plain >= 9


@pytest.mark.parametrize("engine", ["nuts", "evidence"])
def test_noise_that_varies_is_found_and_covered_in_each_third(engine):
    rng = np.random.default_rng(0)
    table = normal_features(rng, 2_400, 3)
    table["y"] = np.sin(table.x1) + 0.3 * np.exp(table.x0) * rng.normal(size=2_400)
    fit, new = rvm("y ~ .", table[:400], engine=engine, seed=1), table[400:]
    assert "Noise:   follows x0;" in str(fit)
    assert thirds_covered(fit, new, new.x0).between(0.84, 0.96).all()
    assert rmse(fit, new, np.sin(new.x1)) < 0.12


def test_overdispersed_counts_do_not_bend_a_poisson_or_a_binomial_mean():
    rng = np.random.default_rng(1)
    table = normal_features(rng, 400, 3)
    mean, p = np.exp(1.5 + 0.5 * table.x0), expit(table.x0)
    table["y"] = rng.negative_binomial(1, 1 / (1 + mean))
    table["k"] = rng.binomial(200, rng.beta(3 * p, 3 * (1 - p)))
    poisson = rvm("y ~ . - k", table, family="poisson", **EP)
    best = rvm("y ~ . - k", table, family="negative_binomial", **EP)
    assert rmse(poisson, table, mean) < 1.2 * rmse(best, table, mean)
    binomial = rvm("cbind(k, 200 - k) ~ . - y", table, **EP)
    assert rmse(binomial, table, p) < 0.04
    for fit in (poisson, binomial):
        assert "vary more than that allows" in str(fit)
        idle = fit.effects(terms=["x1", "x2"], prob=0.99)
        assert ((idle.lower < 0) & (idle.upper > 0)).all()
    table["y"] = rng.poisson(mean)
    assert "vary more" not in str(rvm("y ~ . - k", table, family="poisson", **EP))


def test_with_a_linear_term_the_response_keeps_its_units_and_is_cut_off_at_its_bounds():
    table = skewed(200)
    fit = rvm("price ~ linear(x0)", table, **EP)
    assert fit.family == "gaussian"
    assert "Noise" not in str(fit)
    assert fit.predict_interval(table).lower.min() == 0
    assert fit.predict_cdf(table, [-1e-9, 0]).max().tolist() == [0, pytest.approx(0.5, abs=0.5)]
    assert (
        rvm("price ~ linear(x0)", table, family="gaussian", **EP)
        .predict_interval(table)
        .lower.min()
        < 0
    )


def test_a_new_value_on_a_bound_is_scored_and_one_beyond_it_is_named():
    table = skewed(200)
    fit = rvm("share ~ x0", table, **EP)
    on_bounds = table.assign(share=table.share.mask(table.index < 2, 1.0 * table.index))
    assert fit.family == "beta"
    assert np.isfinite(fit.evaluate(on_bounds).overall).all()
    with pytest.warns(RVMWarning, match=r"'share' has -1.*index 0.*beyond the bounds"):
        worse = fit.evaluate(table.assign(share=table.share.mask(table.index == 0, -1))).overall
    assert (
        worse.log_predictive_density < fit.evaluate(table).overall.log_predictive_density - 0.15
    )


@pytest.mark.usefixtures("few_folds")
def test_each_fold_chooses_its_own_family():
    rng = np.random.default_rng(0)
    table = normal_features(rng, 90, 1).assign(y=lambda d: rng.poisson(np.exp(d.x0)) + 0.0)
    table.loc[5, "y"] = 0.5
    model = model_of(rvm("y ~ x0", table, **EP))
    made = refits(model, Folds.of(model.design))
    assert [each.predictor.family.name for each in made].count("poisson") == 1


@pytest.mark.parametrize(
    ("response", "family", "able"),
    [
        ("claim", "gamma", "hurdle"),
        ("claim", "lognormal", "hurdle"),
        ("rate", "beta", "hurdle"),
        ("price", "beta", "gamma"),
        ("price", "poisson", "gamma"),
        ("calls", "gamma", "negative_binomial"),
        ("x1", "lognormal", "transformed"),
    ],
)
def test_a_family_that_cannot_take_the_values_names_the_rows_and_one_that_can(
    response, family, able
):
    table = skewed(60)
    with pytest.raises(RVMError, match=rf"'{response}' has .* index \d+.*family='{able}' can"):
        rvm(f"{response} ~ x0", table, family=family)
    assert rvm(f"{response} ~ x0", table, family=able, **EP).family == able


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("price ~ x0", "hurdle", "'price' has no such rows. Use family='gamma'"),
        ("claim ~ x0 + offset(x1)", "hurdle", r"offset\(x1\) has no known meaning"),
        ("price ~ x0 + offset(x1)", "transformed", r"offset\(x1\) has no known meaning"),
    ],
)
def test_what_a_chosen_scale_cannot_mean_is_refused(formula, family, message):
    with pytest.raises(RVMError, match=message):
        rvm(formula, skewed(60), family=family)


def test_a_real_tail_counts_in_the_total():
    rng = np.random.default_rng(0)
    table = normal_features(rng, 800, 2)
    table["y"] = np.exp(0.4 * table.x0 + rng.normal(0, 0.4, 800))
    table["y"] *= np.where(rng.random(800) < 0.05, 15, 1)
    fit = rvm("y ~ .", table, **EP)
    assert "learnt shape" in str(fit)
    assert fit.predict(table).sum() == pytest.approx(table.y.sum(), rel=0.06)


@pytest.mark.parametrize("share_paying", [0.4, 1])
def test_a_linear_effect_on_a_cost_is_the_difference_of_the_arms_means(share_paying):
    rng = np.random.default_rng(0)
    table = normal_features(rng, 1_500, 1).assign(treated=np.arange(1_500) % 2)
    table["y"] = np.exp(0.6 * table.x0 + 0.7 * table.treated + rng.normal(0, 0.3, 1_500))
    table["y"] *= rng.random(1_500) < share_paying
    fit = rvm("y ~ linear(treated) + x0", table, **EP)
    truth = share_paying * np.exp(0.3**2 / 2) * np.exp(0.6 * table.x0).mean() * np.expm1(0.7)
    assert (fit.family == "hurdle") == (share_paying < 1)
    effect = fit.effects(terms=["treated"], prob=0.95).iloc[0]
    assert effect.lower < truth < effect.upper
    arms = table.y.groupby(table.treated)
    assert effect.upper - effect.lower < 2 * 2.2 * np.linalg.norm(
        arms.sem()
    )  # Welch's, and a tenth.


def test_masses_between_the_ends_are_in_the_cdf_the_draws_the_sparse_fit_and_onnx(tmp_path):
    onnxruntime, rng = pytest.importorskip("onnxruntime"), np.random.default_rng(0)
    table = normal_features(rng, 500, 2)
    pile = rng.choice([0, 20, 40, np.nan], 500, p=[0.1, 0.15, 0.3, 0.45])
    table["y"] = np.where(np.isnan(pile), 38 + 4 * table.x0 + rng.normal(0, 5, 500), pile)
    fit = rvm("y ~ linear(x1) + x0", table, **EP)
    assert {"hurdle_x1", "upper_hurdle_x1", "hurdle3_x1"} <= set(fit.coefficients().index)
    feed = {name: table[[name]].to_numpy() for name in ("x0", "x1")}
    for model in (fit, fit.sparsify()):
        draws = model.predict_draws(table[:100], "observation")
        for value in (0, 20, 40):
            share = pytest.approx((table.y == value).mean(), abs=0.04)
            assert np.ptp(model.predict_cdf(table, [value - 1e-6, value]).mean()) == share
            assert (draws == value).mean() == share
        model.to_onnx(tmp_path / "m.onnx")
        exported = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, feed)[0]
        np.testing.assert_allclose(exported[:, 0], model.predict(table), rtol=1e-8)


def test_counts_with_the_log_of_an_exposure_get_a_log_link():
    rng = np.random.default_rng(0)
    table = normal_features(rng, 300, 1).assign(t=rng.uniform(1, 30, 300))
    table["y"] = rng.poisson(table.t * np.exp(0.4 * table.x0))
    for terms in ("x0", "linear(x0)"):
        fit = rvm(f"y ~ {terms} + offset(log(t))", table, **EP)
        assert fit.family == "poisson"
        assert fit.predict({"x0": 0, "t": 100}).item() == pytest.approx(100, rel=0.08)


@pytest.mark.parametrize("way", ["weights", "copies"])
def test_copies_of_a_measurement_do_not_erase_its_noise(way):
    rng = np.random.default_rng(0)
    table = normal_features(rng, 1_150, 3).assign(n=rng.integers(3, 9, 1_150))
    table["y"] = np.sin(table.x0) + rng.normal(size=1_150)
    rows, new = table[:150], table[150:]
    if way == "weights":
        fit = rvm("y ~ .", rows, weights="n", **EP)
    else:
        fit = rvm("y ~ . - n", rows.loc[rows.index.repeat(rows.n)], **EP)
    assert 0.85 < thirds_covered(fit, new, new.x0).mean() < 0.95
    assert rmse(fit, new, np.sin(new.x0)) < 0.3
