"""Categories of very many levels, and levels that training lacked."""

import numpy as np
import pandas as pd
import pytest

from stanrvm import RVMError, RVMWarning, rvm
from stanrvm._basis.level_effects import level_effects
from tests.examples import encode, expected, quick, responses


def shops(rows, levels, effect, seed=0):
    rng = np.random.default_rng(seed)
    level, x = rng.integers(levels, size=rows), rng.normal(size=rows)
    own = effect * rng.normal(size=levels)[level]
    y = own + 2 * np.sin(2 * x) + 0.3 * rng.normal(size=rows)
    return pd.DataFrame({"shop": [f"s{k}" for k in level], "x": x, "y": y, "own": own})


def test_a_levels_effect_is_its_normal_posterior_mean_and_a_row_has_no_say_in_its_own():
    rng = np.random.default_rng(0)
    codes = rng.integers(2_000, size=12_000)
    score, ones = 0.5 * rng.normal(size=2_000)[codes] + rng.normal(size=12_000), np.ones(12_000)
    effects, left_out = level_effects(codes * 1.0, score, ones, ones)
    total, count = np.bincount(codes, score), np.bincount(codes)
    prior = total[0] / effects[0] - count[0]
    assert 2 < prior < 8  # The noise's variance over the levels' is 4.
    np.testing.assert_allclose(effects, [*(total / (count + prior)), 0])
    np.testing.assert_allclose(left_out, (total[codes] - score) / (count[codes] - 1 + prior))


@pytest.mark.study
def test_thousands_of_levels_are_learnt_and_a_new_one_gets_a_wider_interval():
    data = shops(13_000, 1_500, 1.0)
    fit = rvm("y ~ shop + x", data[:12_000], seed=1)
    new = data[12_000:][lambda d: d.shop.isin(data.shop[:12_000]) & (d.x.abs() < 3)]
    assert fit.evaluate(new).overall.rmse < 0.37
    with pytest.raises(RVMError, match="'never seen'"):
        fit.predict(new.assign(shop="never seen"), new_levels="error")
    with pytest.warns(RVMWarning, match="'never seen'"):
        ends = fit.predict_interval(new.assign(shop="never seen"))
    assert new.y.between(ends.lower, ends.upper).mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.study
def test_levels_of_noise_cost_nothing_and_flatter_nothing():
    data = shops(3_600, 600, 0.0)
    fit = rvm("y ~ shop + x", data[:1_600], engine="evidence", seed=1)
    assert fit.evaluate().overall.rmse == pytest.approx(0.3, abs=0.015)
    with pytest.warns(RVMWarning, match="not in training"):
        assert fit.evaluate(data[1_600:]).overall.rmse == pytest.approx(0.3, abs=0.015)


@pytest.mark.slow
def test_each_of_three_classes_has_its_own_effects():
    rng = np.random.default_rng(0)
    level = rng.integers(600, size=5_000)
    kind = np.where(rng.random(5_000) < 0.9, level % 3, rng.integers(3, size=5_000))
    data = pd.DataFrame({"g": level, "y": np.array([*"abc"])[kind]})
    fit = rvm("y ~ factor(g)", data[:4_000], engine="evidence", new_levels="neutral", seed=1)
    assert (fit.predict(data[4_000:]) == data.y[4_000:]).mean() > 0.88


def test_an_identifier_is_still_named_and_the_raw_basis_refuses_so_many_levels():
    data = shops(1_600, 600, 1.0)
    for formula in ("y ~ x + row", "y ~ x + factor(row)"):
        with pytest.raises(RVMError, match=r"1,600 levels.*identifier"):
            encode(formula, data.assign(row=[f"r{k}" for k in range(1_600)]))
    with pytest.raises(RVMError, match="'shop' has over 500 levels"):
        rvm("y ~ shop", data, basis="raw")


@pytest.mark.parametrize("family", ["bernoulli", "gaussian"])
@pytest.mark.filterwarnings("ignore:Some levels were not in training")
def test_new_levels_can_be_chosen_at_prediction(family):
    strict, lenient = (
        quick(family, "evidence", new_levels=way) for way in ("error", "neutral")
    )
    new = responses(5, seed=1).assign(region="north")
    methods = ["predict", "predict_interval", "predict_draws", "predict_proba"]
    for name in methods[: 3 + bool(strict.classes)]:
        np.testing.assert_array_equal(
            getattr(strict, name)(new, new_levels="neutral"), getattr(lenient, name)(new)
        )
        with pytest.raises(RVMError, match="'north'"):
            getattr(lenient, name)(new, new_levels="error")
    with pytest.raises(RVMError, match="'north'"):
        expected(strict, new)
    with pytest.raises(RVMError, match="new_levels"):
        strict.predict(new, new_levels="ignore")
