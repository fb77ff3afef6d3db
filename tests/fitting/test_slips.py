"""A response far from all the others: set aside, unless its features explain it."""

import numpy as np
import pytest

from stanrvm import RVMWarning, cross_validate, load, rvm
from stanrvm._api.fit import model_of
from tests.examples import normal_features
from tests.ordinary import tables

pytestmark = pytest.mark.filterwarnings("ignore::stanrvm.RVMWarning")
EP = {"engine": "ep", "seed": 1, "draws": 100}


def prices(seed=0, rows=200, columns=2):
    rng = np.random.default_rng(seed)
    table = normal_features(rng, rows, columns)
    return table.assign(y=np.exp(3 + 0.4 * table.x0 + rng.normal(0, 0.3, rows)))


def changed(table, values):
    table = table.astype({"y": float})
    table.loc[list(values), "y"] = list(values.values())
    return table


def set_aside(fit):
    return np.flatnonzero(model_of(fit).design.is_slip).tolist()


@pytest.mark.parametrize(
    ("shape", "slip"),
    [("reading", 5e3), ("calls", 1e3), ("calls", -999.5), ("delay", 2e4), ("spending", 1e6)],
)
def test_the_fit_is_that_of_the_other_rows(shape, slip):
    made = tables.tables(tables.Case(shape, "as it is", "plain", 200, 0))
    fit = rvm("y ~ x0 + x1", changed(made.training, {7: slip}), **EP)
    without = rvm("y ~ x0 + x1", made.training.drop(index=7), **EP)
    assert (set_aside(fit), set_aside(without), fit.family) == ([7], [], without.family)
    gaps = fit.predict(made.new) - without.predict(made.new)
    assert gaps.abs().mean() < 0.02 * made.new.y.std()
    assert "Slips:   1 row set aside, where y is far" in str(fit)
    assert "Slips" not in str(without)


@pytest.mark.usefixtures("few_folds")
@pytest.mark.parametrize("engine", ["nuts", "evidence"])
def test_a_slip_is_scored_but_moves_no_explanation(engine, tmp_path):
    table = prices(rows=100).assign(y=lambda d: d.y.where(d.x1 > -0.5, 0))
    spoilt, options = changed(table, {7: 1e5}), {"engine": engine, "seed": 1}
    rvm("y ~ .", spoilt, **options).save(tmp_path / "fit.rvm")
    fit, without = load(tmp_path / "fit.rvm"), rvm("y ~ .", table.drop(index=7), **options)
    assert set_aside(fit) == [7]
    assert fit.evaluate().overall.rmse == pytest.approx(1e5 / 10, rel=0.01)
    effects = [each.effects().estimate.to_numpy() for each in (fit, without)]
    assert effects[0] == pytest.approx(effects[1], rel=0.1, abs=0.5)
    assert (fit.sparsify().predict(table) - without.predict(table)).abs().mean() < 2
    fit.save(tmp_path / "bare.rvm", training_rows=False)
    assert model_of(load(tmp_path / "bare.rvm")).design.slips == ()


def test_a_slip_is_named_by_the_users_own_label():
    table = changed(prices(rows=90), {2: np.nan, 5: 3e4}).rename(index="sale {}".format)
    with pytest.warns(RVMWarning, match="'y' has 30000 .1 row, at index 'sale 5'.*aside"):
        rvm("y ~ x0", table, **EP)


def test_each_fold_finds_the_slip_for_itself():
    table = changed(prices(rows=90), {5: 3e4})
    found = cross_validate("y ~ x0", table, folds=3, **EP)
    assert found.predictions.predicted.between(3, 100).all()


def test_a_rare_level_keeps_its_large_values_even_beside_a_slip():
    table = prices().assign(kind=lambda d: np.where(d.index < 3, "villa", "flat"))
    table["y"] *= np.where(table.kind == "villa", 60, 1)
    fit = rvm("y ~ .", changed(table, {9: 1e7}), **EP)
    assert set_aside(fit) == [9]
    assert fit.predict(table[:3]).sum() == pytest.approx(table.y[:3].sum(), rel=0.3)


def test_a_far_row_on_the_line_of_the_others_is_kept():
    table = prices().assign(x0=lambda d: d.x0.mask(d.index == 0, 300))
    table["y"] = 2 * table.x0 + table.x1
    assert set_aside(rvm("y ~ linear(x0)", table, **EP)) == []
    assert set_aside(rvm("y ~ linear(x0)", changed(table, {0: -600}), **EP)) == [0]


@pytest.mark.parametrize(("exposure", "slips"), [(500, []), (2, [0])])
def test_a_large_count_is_a_slip_only_if_its_rate_is(exposure, slips):
    table = prices().assign(t=lambda d: np.where(d.index == 0, exposure, 1 + d.index % 2))
    table["y"] = np.random.default_rng(0).poisson(5 * table.t)
    fit = rvm("y ~ x0 + offset(log(t))", changed(table, {0: 2_500}), **EP)
    assert (set_aside(fit), fit.family) == (slips, "poisson")


@pytest.mark.parametrize(
    ("table", "values"),
    [
        (prices(rows=100), {0: 3e3, 1: 1e5, 2: -999}),
        (prices(4, 100, 10), {0: 9999, 1: 9999}),
        (prices(rows=40, columns=60), {0: 1e37}),
        pytest.param(prices(rows=6_000, columns=1), {7: 1e5}, marks=pytest.mark.slow),
    ],
    ids=["of several sizes", "near each other by chance", "few rows", "a long table"],
)
def test_all_the_slips_are_found(table, values):
    fit = rvm("y ~ .", changed(table, values), **EP)
    assert set_aside(fit) == list(values)
    assert fit.predict(table).mean() == pytest.approx(table.y.mean(), rel=0.1)


def test_a_slip_does_not_explain_itself_by_its_own_weight():
    table = changed(prices(), {7: 1e5}).assign(n=lambda d: 1 + d.index % 4)
    assert set_aside(rvm("y ~ .", table, weights="n", **EP)) == [7]


def test_a_named_family_fits_every_row():
    table = changed(prices(), {7: 1e5})
    fit = rvm("y ~ linear(x0)", table, family="gaussian", **EP)
    assert fit.predict(table).mean() == pytest.approx(table.y.mean(), rel=0.1)
