from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from stanrvm import RVMError, RVMWarning, rvm
from tests.examples import encode, replay


@pytest.mark.parametrize(
    ("column", "dtypes"),
    [
        ("region", [object, "string", "string[pyarrow]", "category", "large_string[pyarrow]"]),
        ("count", [object, "Int64", "uint8", "float32", "Float64", "int64[pyarrow]"]),
        ("flag", [object, "boolean", "bool[pyarrow]", int, float]),
    ],
)
def test_equal_values_give_equal_features_whatever_the_dtype(data, column, dtypes):
    data = data.assign(count=np.arange(90) % 7, flag=data.x1 > 0)
    plain = encode(f"y ~ {column}", data)
    for dtype in dtypes:
        typed = data.astype({column: dtype})
        np.testing.assert_array_equal(encode(f"y ~ {column}", typed).rows.x, plain.rows.x)
        np.testing.assert_array_equal(replay(plain, typed), plain.rows.x)


def test_decimals_are_numbers(data):
    typed = data.assign(x1=data.x1.map(Decimal))
    np.testing.assert_array_equal(encode("y ~ x1", typed).rows.x[:, 0], data.x1)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (pd.date_range("2020", periods=90).strftime("%d/%m/%Y"), "pandas.to_datetime"),
        ([str(i % 4) for i in range(90)], "numbers as text"),
        ([f"{i},5" for i in range(90)], "numbers as text"),
        (["?", *(str(i % 4) for i in range(89))], r"mixed with '\?' \(1 row, at index 0\)"),
        ([*np.arange(89.0), "lost"], r"mixed with 'lost' \(1 row, at index 89\)"),
        ([f"case-{i}" for i in range(90)], "identifier.*'- odd'"),
        ([[i] for i in range(90)], "holds a list"),
        (np.arange(90) * 1j, "holds a complex"),
        ([*range(89), np.inf], r"infinite value \(1 row, at index 89\)"),
        ([*range(89), 1e200], "above 1e150"),
    ],
)
def test_a_column_that_cannot_be_read_is_named(data, values, message):
    with pytest.raises(RVMError, match=f"'odd'.*{message}"):
        encode("y ~ . + odd", data.assign(odd=values))


def test_codes_that_mix_digits_and_words_are_categories(data):
    design = encode("y ~ kids", data.assign(kids=["1", "2", "more"] * 30))
    assert design.rows.x.shape == (90, 3)


def test_a_column_that_changes_kind_is_named(fit, data):
    with pytest.raises(RVMError, match="'x1' held numbers in training but now holds text"):
        fit.predict(data.astype({"x1": str}))
    with pytest.raises(RVMError, match="'region' held text in training but now holds numbers"):
        fit.predict(data.assign(region=1))
    with pytest.raises(RVMError, match="'x1' holds dates"):
        fit.predict(data.assign(x1=pd.Timestamp("2020")))
    with pytest.raises(RVMError, match="'x2' has an infinite value"):
        fit.predict(data.assign(x2=np.inf))
    with pytest.raises(RVMError, match="no column 'x2'"):
        fit.predict(data.drop(columns="x2"))


def test_a_new_level_can_be_an_error_that_names_column_and_level(data):
    fit = rvm("y ~ x1 + region", data, new_levels="error", engine="ep")
    data.loc[[17, 20, 30], "region"] = "north"
    message = (
        r"'region' has a level that training did not: 'north' \(3 rows, first at index 17\)"
    )
    for method in (fit.predict, fit.predict_proba, fit.predict_interval, fit.evaluate):
        with pytest.raises(RVMError, match=message):
            method(data)


def test_a_declared_level_with_no_training_rows_is_new(data):
    dtype = pd.CategoricalDtype(["east", "north", "south", "west"])
    design = encode("y ~ region", data.astype({"region": dtype}), new_levels="error")
    assert design.rows.x.shape[1] == 3
    with pytest.raises(RVMError, match="'north'"):
        replay(design, data.assign(region="north").astype({"region": dtype}))


def test_a_new_level_can_be_neutral_on_request(data):
    design = encode("y ~ region", data, new_levels="neutral")
    shares = replay(design, data.assign(region="north"))
    np.testing.assert_allclose(shares, [design.rows.x.mean(axis=0)] * len(data), atol=0.01)


def test_only_incomplete_rows_are_dropped_and_they_are_counted(data):
    data.index = [5, 3, 3] * 30
    data.iloc[[0, 1], 0] = np.nan
    data.iloc[[1, 7], 2] = None
    data.iloc[9, 3] = None
    data.iloc[20, 1] = np.nan  # x2 is not in the formula.
    counts = r"4 incomplete rows of 90.*'x1' 2, 'region' 2, 'y' 1"
    with pytest.warns(RVMWarning, match=counts) as caught:
        design = encode("y ~ scale(x1) + region", data, missing="drop")
    kept = data.iloc[np.delete(np.arange(90), [0, 1, 7, 9])]
    assert len(caught) == 1
    np.testing.assert_allclose(design.rows.x[:, 0], (kept.x1 - kept.x1.mean()) / kept.x1.std())
    np.testing.assert_array_equal(design.rows.y, kept.y == "fraud")
    with pytest.raises(RVMError, match=r"4 rows.*'x1' 2"):
        encode("y ~ x1 + region", data, missing="error")


def test_a_nan_inside_an_arrow_column_is_missing(data):
    import pyarrow as pa

    values = pd.arrays.ArrowExtensionArray(pa.array([np.nan, *data.x1[1:]]))
    with pytest.warns(RVMWarning, match="'x1' 1"):
        assert len(encode("y ~ x1", data.assign(x1=values), missing="drop").rows) == 89


def test_predictions_keep_length_order_and_index(data):
    fit = rvm("y ~ .", data, missing="drop", engine="ep")
    whole = fit.predict_proba(data)
    order = [40, 2, 2, 77, 13, 8]
    new = data.iloc[order].set_axis([*"zzaqba"])
    new.iloc[1, 0] = np.nan
    new.iloc[4, 2] = None
    gap = np.isin(range(6), [1, 4])
    for result in (
        fit.predict_proba(new),
        fit.predict_interval(new),
        fit.predict(new).to_frame(),
    ):
        assert list(result.index) == [*"zzaqba"]
        np.testing.assert_array_equal(result.isna().all(axis=1), gap)
    np.testing.assert_allclose(fit.predict_proba(new)[~gap], whole.iloc[order][~gap])
    np.testing.assert_array_equal(np.isnan(fit.predict_draws(new)).all(axis=(0, 1)), gap)


def test_no_rows_and_no_complete_rows_can_be_predicted(data):
    fit = rvm("y ~ .", data, missing="drop", engine="ep")
    assert fit.predict_proba(data.head(0)).shape == (0, 2)
    assert fit.predict_draws(data.head(0)).shape == (4, 1_000, 0)
    assert fit.predict(data.assign(region=np.nan)).isna().all()


def test_a_repeated_column_name_is_refused_only_where_it_is_used(data):
    doubled = pd.concat([data, data[["x2"]]], axis=1)
    assert encode("y ~ x1", doubled).rows.x.shape == (90, 1)
    with pytest.raises(RVMError, match="2 columns named 'x2'"):
        encode("y ~ .", doubled)


def test_the_users_frame_is_neither_changed_nor_shared(data):
    before = data.copy()
    fit = rvm("y ~ .", data, seed=1)
    vectors = fit.relevance_vectors
    pd.testing.assert_frame_equal(data, before)
    data.loc[:, "x1"] = 0.0
    pd.testing.assert_frame_equal(fit.relevance_vectors, vectors)


def test_too_many_levels_or_columns_are_refused():
    data = pd.DataFrame(
        {"g": np.arange(2000) % 501, "h": np.arange(2000) % 50, "y": [0, 1] * 1000}
    )
    with pytest.raises(RVMError, match=r"501 levels in 2,000 rows; in a product .* is 500"):
        encode("y ~ factor(g):h", data)
    with pytest.raises(RVMError, match="2,500 feature columns; the limit is 2,000"):
        encode("y ~ factor(h):factor(h + 1)", data)
