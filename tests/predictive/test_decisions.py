import numpy as np
import pandas as pd
import pytest

from stanrvm import RVMError, RVMWarning, cross_validate, rvm
from tests.examples import claims, responses

COSTS = {"fraud": {"fraud": 1, "ok": "amount"}, "ok": {"fraud": 1, "ok": 0}}


def with_amounts(data):
    return data.assign(amount=2.0 + 7 * (np.arange(len(data)) % 5))


def test_each_row_is_decided_and_charged_by_its_own_cost(fit_of):
    fit, new = fit_of("bernoulli", "evidence", missing="drop"), with_amounts(claims(200, 3))
    new.loc[0, ["x1", "amount"]] = np.nan
    p, y = fit.predict_proba(new)["fraud"][1:], (new.y == "fraud")[1:]
    decided, amount = fit.predict(new, COSTS), new.amount[1:]
    assert pd.isna(decided[0])
    assert ((decided[1:] == "fraud") == (p * amount > 1)).all()
    with pytest.warns(RVMWarning, match="1 incomplete row"):
        found, table = fit.evaluate(new, COSTS), fit.thresholds(new, costs=COSTS, at=0.3)
    assert found.confusion.loc["fraud", "fraud"] == (y & (p * amount > 1)).sum()
    assert "by row" in str(found)
    assert table.cost.item() == pytest.approx(np.where(p >= 0.3, 1, y * amount).mean())


def test_validation_charges_rows_that_differ_only_in_their_costs():
    data = with_amounts(claims(200))
    fit = rvm("y ~ region", data, engine="evidence", seed=1)
    missed = (data.amount * (data.y == "fraud")).mean()
    assert list(fit.thresholds(costs=COSTS, at=[0, 1]).cost) == pytest.approx([1, missed])
    assert fit.evaluate(decision=COSTS).confusion.to_numpy().sum() == pytest.approx(200)


def test_an_array_of_equal_costs_is_the_number(fit_of):
    fit, data = fit_of("categorical", "nuts"), responses()
    plain = {
        a: {b: (a != b) * (1 + 4 * (a == "mid")) for b in fit.classes} for a in fit.classes
    }
    by_row = plain | {"mid": plain["mid"] | {"low": np.full(len(data), 5)}}
    assert fit.predict(data, by_row).equals(fit.predict(data, plain))


def test_cross_validation_takes_them():
    data = with_amounts(claims())
    found = cross_validate("y ~ x1", data, decision=COSTS, folds=2, engine="evidence", seed=1)
    own = found.predictions.loc[1]
    assert ((own.predicted == "fraud") == (own["p[fraud]"] * data.amount > 1)).all()


@pytest.mark.parametrize(
    ("cell", "message"),
    [("price", "'price'"), ("region", "finite numbers"), ([1, 2], "each of the 90 rows")],
)
def test_bad_costs_are_named(fit_of, cell, message):
    with pytest.raises(RVMError, match=message):
        fit_of("bernoulli", "evidence").predict(
            claims(), COSTS | {"fraud": {"fraud": 0, "ok": cell}}
        )
