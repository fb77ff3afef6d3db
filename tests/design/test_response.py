import numpy as np
import pandas as pd
import pytest

from stanrvm import RVMError, RVMWarning, rvm
from tests.examples import encode


@pytest.mark.parametrize(
    ("other", "event", "dtype"),
    [
        (0, 1, "int64"),
        (-1, 1, "Int8"),
        (0.0, 1.0, "float64"),
        (False, True, "bool"),
        (False, True, "boolean"),
        ("no", "yes", "string"),
        ("a", "B", object),
        ("mild", "grave", pd.CategoricalDtype(["none", "mild", "grave"], ordered=True)),
    ],
)
@pytest.mark.usefixtures("few_folds")
def test_any_coding_gives_the_same_probabilities_and_its_own_labels(
    fit, data, other, event, dtype
):
    coded = data.assign(y=data.y.map({"ok": other, "fraud": event}).astype(dtype))
    recoded = rvm("y ~ x1 + x2 + region", coded, missing="drop", seed=1)
    assert recoded.event == event
    assert type(recoded.event) is type(event)
    assert f"event {event!r}" in str(recoded)
    np.testing.assert_array_equal(
        recoded.predict_proba(data)[event], fit.predict_proba(data)["fraud"]
    )
    predicted = recoded.predict(data)
    assert predicted.dtype == coded.y.dtype
    np.testing.assert_array_equal(predicted == event, fit.predict(data) == "fraud")
    gap = recoded.predict(data.assign(x1=data.x1.mask(data.index == 0)))
    assert pd.isna(gap[0])
    assert gap[1:].tolist() == predicted[1:].tolist()


@pytest.mark.parametrize(
    ("common", "rare", "event"),
    [
        (1, 0, 1),
        (1, -1, 1),
        (True, False, True),
        ("Yes", "No", "Yes"),
        ("positive", "negative", "positive"),
        ("1", "0", "1"),
        (2, 1, 1),
        ("well", "ill", "ill"),
    ],
)
def test_the_event_is_what_the_coding_marks_and_otherwise_the_rarer(data, common, rare, event):
    data["y"] = [common] * 80 + [rare] * 10
    assert encode("y ~ x1", data).response.by_code[1] == event


def test_naming_the_other_class_as_the_event_keeps_each_classs_probability(fit, data):
    flipped = rvm("y ~ x1 + x2 + region", data, event="ok", seed=1)
    assert flipped.event == "ok"
    np.testing.assert_allclose(flipped.predict_proba(data), fit.predict_proba(data), atol=0.015)
    np.testing.assert_allclose(
        flipped.predict_interval(data)["mean"], flipped.predict_proba(data)["ok"]
    )


def test_a_categorical_keeps_its_order_and_factor_keeps_labels(data):
    ordered = data.astype({"y": pd.CategoricalDtype(["ok", "fraud"])})
    assert encode("y ~ x1", ordered).response.classes == ("ok", "fraud")
    numbered = data.assign(y=(data.y == "ok") + 1)
    assert [*map(type, encode("factor(y) ~ x1", numbered).response.classes)] == [int, int]


def test_an_expression_as_the_response_is_frozen_too(data):
    design = encode("I(x2 > median(x2)) ~ x1", data)
    high = data[data.x2 > data.x2.median()]
    assert design.response.classes == (False, True)
    assert design.labelled(high)[0].rows.y.all()


def test_bad_responses_are_refused(fit, data):
    with pytest.raises(RVMError, match=r"event='Fraud' is not a class.*'fraud', 'ok'"):
        encode("y ~ x1", data, event="Fraud")
    with pytest.raises(RVMError, match="'region' has 3 distinct values"):
        encode("region ~ x1", data, family="bernoulli")
    with pytest.raises(RVMError, match="class that training did not: 'maybe'"):
        fit.evaluate(data.assign(y="maybe"))


@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
def test_a_weight_of_two_is_a_repeated_row_and_zero_is_no_row(data):
    data["n"] = np.arange(90) % 3
    weighted = rvm("y ~ .", data, weights="n", seed=1)
    repeated = rvm("y ~ . - n", data.loc[data.index.repeat(data.n)], seed=1)
    assert weighted.draws().equals(repeated.draws())
    assert (
        rvm("y ~ . - n", data, weights=data.n.to_numpy(), seed=1)
        .draws()
        .equals(repeated.draws())
    )


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("nowhere", "no column 'nowhere'"),
        ("region", "'region' must hold numbers"),
        ([1, 2], "each of the 90 rows"),
        ([-1] + [1] * 89, r"negative or infinite value \(1 row, at index 0\)"),
        (pd.Series(1.0, index=range(90, 0, -1)), "index differs"),
        (np.zeros(90), "no row that can be used"),
    ],
)
def test_bad_weights_are_refused(data, weights, message):
    with pytest.raises(RVMError, match=message):
        encode("y ~ x1", data, weights=weights)


def test_a_missing_weight_is_a_missing_value(data):
    with pytest.warns(RVMWarning, match="'weights' 1"):
        assert len(encode("y ~ x1", data, weights=[np.nan] + [1] * 89).rows) == 89
