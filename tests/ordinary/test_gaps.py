"""Missing values: a treatment's interval, and predictions for rows with a blank column."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from stanrvm import RVMWarning, rvm

EP = {"engine": "ep", "draws": 250, "seed": 1}
FORMULAS = ("y ~ linear(treated + x + z)", "y ~ linear(treated) + .")
RESPONSES = ("number", "two classes")


def confounded(seed, response, rows=400):
    """The treatment does nothing. From 10 to 40% of x is missing, by the other columns."""
    rng = np.random.default_rng([seed, 32])
    x, other = rng.normal(size=(2, rows))
    z, treated = 0.4 * x + other, 1 * (rng.random(rows) < expit(1.5 * x))
    y = 2 * x + z + rng.normal(size=rows)
    if response == "two classes":
        y = 1 * (rng.random(rows) < expit(x + 0.5 * z))
    odds = expit(0.8 * treated + 0.5 * z - 1)
    is_missing = rng.random(rows) < odds / odds.mean() * (0.1, 0.2, 0.3, 0.4)[seed % 4]
    return pd.DataFrame(
        {"treated": treated, "x": np.where(is_missing, np.nan, x), "z": z, "y": y}
    )


def interval_holds_zero(seed, response, formula):
    with warnings.catch_warnings(action="ignore", category=RVMWarning):
        fit = rvm(formula, confounded(seed, response), **EP)
    low, high = fit.draws()["treated"].quantile([0.05, 0.95])
    return low < 0 < high


@pytest.mark.study
@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("response", RESPONSES)
def test_a_treatments_interval_covers_with_a_confounder_missing(response, formula):
    assert (
        np.mean([interval_holds_zero(seed, response, formula) for seed in range(400)]) >= 0.85
    )


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_confounder_with_gaps_invents_no_effect(formula):
    fit = rvm(formula, confounded(3, "number", rows=2_000), **EP)
    effect = fit.effects(terms=["treated"]).iloc[0]
    assert abs(effect.estimate) < 0.2  # A constant fill gives about 0.9.


def mixed(seed, response, rows):
    """Columns of every kind, which go together, and a response that is not linear in them."""
    rng = np.random.default_rng([seed, 33])
    x, other, third = rng.normal(size=(3, rows))
    table = pd.DataFrame(
        {
            "x": x,
            "near_copy": 0.9 * x + 0.44 * third,
            "amount": np.exp(0.4 * x + 0.6 * other),
            "site": np.select([other < -0.5, other > 1], ["a", "b"], "c"),
            "rare": np.where(rng.random(rows) < 0.04, "yes", "no"),
            "smoker": 1 * (rng.random(rows) < expit(x - 1)),
        }
    )
    f = x + 0.4 * x**2 + 0.5 * table.amount + (table.site == "b") + 3 * (table.rare == "yes")
    f += table.smoker
    if response == "number":
        return table.assign(y=f + rng.normal(0, 0.7, rows))
    return table.assign(y=1 * (rng.random(rows) < expit(f - 3)))


def blanked(seed, response, share_missing):
    """For each column that is blanked: the move in the mean prediction, in standard errors of
    the new rows' mean response; and for a number, the intervals' coverage."""
    table, rng = mixed(seed, response, 1_600), np.random.default_rng(seed)
    training, new, names = table[:600].copy(), table[600:], table.columns[:-1]
    for name in names:
        training[name] = training[name].mask(rng.random(600) < share_missing)
    with warnings.catch_warnings(action="ignore", category=RVMWarning):
        fit = rvm("y ~ .", training, **EP)

    def mean(rows):
        return (
            fit.predict(rows) if response == "number" else fit.predict_proba(rows)[1]
        ).mean()

    found = {}
    for name in names:
        rows = new.assign(**{name: None})
        found[name] = {"move": (mean(rows) - mean(new)) / new.y.sem()}
        if response == "number":
            band = fit.predict_interval(rows)
            found[name]["coverage"] = new.y.between(band.lower, band.upper).mean()
    return pd.DataFrame(found).T


@pytest.mark.parametrize("share_missing", [0, 0.1])
@pytest.mark.parametrize("response", RESPONSES)
def test_a_blank_column_keeps_the_mean_and_the_coverage(response, share_missing):
    found = blanked(1, response, share_missing)
    assert found.move.abs().max() < 2, found
    assert response != "number" or found.coverage.min() >= 0.85, found


@pytest.mark.study
@pytest.mark.parametrize("share_missing", [0, 0.1])
@pytest.mark.parametrize("response", RESPONSES)
def test_so_it_does_on_nearly_every_table(response, share_missing):
    """By chance, the rows with a gap sometimes do differ, and the fit then believes them."""
    found = pd.concat(blanked(seed, response, share_missing) for seed in range(30))
    assert (found.move.abs() > 2).mean() <= 0.05
    assert response != "number" or found.coverage.groupby(level=0).mean().min() >= 0.85
