import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from sklearn.datasets import make_friedman1

from stanrvm import RVMError, plots, rvm
from stanrvm._api.fit import model_of
from stanrvm._explain.interactions import clear_interactions
from tests.examples import (
    normal_features,
    responses,
    trial,
)

EP = {"engine": "ep", "seed": 1, "draws": 100}


def has_a_false_one(seed):
    rng = np.random.default_rng(seed)
    table = normal_features(rng, 300, 5).assign(g=rng.choice(list("abc"), 300))
    f = np.sin(1.5 * table.x0) + 0.4 * table.x1**2 + 0.5 * table.x2 + (table.g == "b") - 0.7
    table["y"] = f + rng.normal(size=300) if seed % 2 else rng.logistic(size=300) < f
    return len(clear_interactions(model_of(rvm("y ~ .", table, **EP)), 0.9)) > 0


def test_the_share_is_that_of_a_product_in_closed_form():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-1, 1, (500, 3))).add_prefix("x")
    table["y"] = 3 * table.x0 * table.x1 + 3 * table.x2 + rng.normal(0, 0.3, 500)
    found = rvm("y ~ .", table, **EP).interactions()
    assert {found["first"][0], found.second[0]} == {"x0", "x1"}
    assert found.estimate[0] == pytest.approx(1 / (1 + 3), abs=0.06)
    assert found.upper[1] < 0.01


def test_on_friedmans_first_problem_the_true_one_alone_is_clear():
    x, y = make_friedman1(240, noise=1, random_state=0)
    fit = rvm("y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=y), **EP)
    clear = clear_interactions(model_of(fit), 0.9)
    assert [set(pair) for pair in clear[["first", "second"]].to_numpy()] == [{"x0", "x1"}]


def test_additive_tables_show_none():
    assert sum(map(has_a_false_one, range(6))) <= 1


@pytest.mark.study
def test_over_many_additive_tables_at_most_one_in_ten_shows_one():
    assert np.mean([*map(has_a_false_one, range(100))]) <= 0.1


def test_the_difference_between_subgroups_effects_is_least_squares_interaction():
    table = trial()
    fit = rvm("y ~ .", table, noise="constant", **EP)
    theirs = sm.OLS.from_formula("y ~ x0 + treated * sex", table).fit()
    ours = fit.effects(terms="treated", by="sex", differences=True).iloc[0]
    assert ours.sex == "m"
    np.testing.assert_allclose(
        [ours.lower, ours.upper], theirs.conf_int(0.1).iloc[-1], atol=0.06
    )
    assert ours.estimate == pytest.approx(
        fit.effects(terms="treated", by="sex").estimate.diff()[1]
    )
    with pytest.raises(RVMError, match="differences=True needs by="):
        fit.effects(differences=True)


def test_the_plot_over_two_columns_has_a_curve_for_each_level():
    fit = rvm("y ~ .", trial(), **EP)
    ax = plots.effect(fit, ["treated", "sex"], ax=Figure().subplots())
    assert [np.diff(line.get_ydata())[0] for line in ax.lines] == pytest.approx(
        [1, 2], abs=0.35
    )
    smooth = rvm("cost ~ x1 + x2", responses(), **EP)
    assert plots.effect(smooth, ["x1", "x2"], ax=Figure().subplots()).get_ylabel() == "x2"


def test_a_designed_experiments_effects_are_near_least_squares_at_its_own_levels():
    rng, corners = (
        np.random.default_rng(0),
        np.array(np.meshgrid(*[[-1, 1]] * 3)).reshape(3, -1).T,
    )
    table = pd.DataFrame(np.vstack([corners, corners, np.zeros((4, 3))])).add_prefix("x")
    table["y"] = (
        50 + table @ np.array([8, 5, 3]) + 4 * table.x0 * table.x1 + rng.normal(0, 2, 20)
    )
    theirs, ours = (
        sm.OLS.from_formula("y ~ x0 * x1 + x2", table).fit(),
        rvm("y ~ .", table, **EP).effects(),
    )
    assert set(ours.contrast) == {"-1 to 1"}
    np.testing.assert_allclose(ours.estimate, 2 * theirs.params[["x0", "x1", "x2"]], atol=0.3)
    assert ((ours.upper - ours.lower) < 1.6 * 2 * np.ptp(theirs.conf_int(0.1).loc["x0"])).all()
