"""Rows with gaps, kept as by default, or dropped."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from stanrvm import RVMError, RVMWarning, cross_validate, rvm
from stanrvm._api.cli import main
from stanrvm._api.fit import model_of
from stanrvm._predictive.terms.imputation import Imputations
from stanrvm.sklearn import RVMClassifier, RVMRegressor
from tests.examples import (
    COVERING_CASES,
    encode,
    expected,
    normal_features,
    quick,
    replay,
    responses,
)


def incomplete(rows=90, seed=0):
    data, rng = responses(rows, seed), np.random.default_rng([seed, 2])
    return data.assign(**{c: data[c].mask(rng.random(rows) < 0.2) for c in ("x1", "region")})


def linear(rows, seed):
    rng = np.random.default_rng(seed)
    table = normal_features(rng, rows, 3)
    return table.assign(y=2 * table.x0 + table.x1**2 + 0.5 * rng.normal(size=rows))


def test_a_missing_value_is_filled_within_the_known_ones_and_flagged():
    data = pd.DataFrame(
        {"x": [1, np.e**2, None, 1e9], "g": ["a", None, "b", "a"], "y": [0, 1] * 2}
    )
    design = encode("y ~ log(x) + g", data, missing="keep")
    assert design.encoder.layout.names == ("log(x)", "g[a]", "g[b]", "is.na(x)", "is.na(g)")
    share, fill = design.rows.x[1, 1], design.rows.x[2, 0]
    assert 0 < share < 1
    assert 0 < fill < np.log(1e9)
    expected = [[2, share, 1 - share, 0, 1], [fill, 0, 1, 1, 0]]
    np.testing.assert_allclose(design.rows.x[1:3], expected)
    assert design.rows.unknown[:, :2].tolist() == [[0, 0], [0, 1], [1, 0], [0, 0]]


def test_a_transform_learns_from_the_values_that_are_there():
    data = incomplete()
    scaled = encode("y ~ scale(x1)", data, missing="keep").rows.x[data.x1.notna(), 0]
    np.testing.assert_allclose(scaled, ((data.x1 - data.x1.mean()) / data.x1.std()).dropna())


@pytest.mark.parametrize("dtype", ["Float64", "float64[pyarrow]", object])
def test_every_spelling_of_a_missing_value_is_read_alike(dtype):
    data = incomplete()
    design = encode("y ~ x1 + region", data, missing="keep")
    typed = data.astype({"x1": dtype, "region": "category"})
    np.testing.assert_array_equal(replay(design, typed), design.rows.x)
    empty = replay(design, data.head(2).assign(x1=None, region=np.nan))
    shares = data.region.value_counts(normalize=True)[sorted(data.region.dropna().unique())]
    assert empty[:, 0] == pytest.approx(data.x1.mean(), abs=0.1 * data.x1.std())
    np.testing.assert_allclose(empty[:, 1:], [[*shares, 1, 1]] * 2, atol=0.03)


@pytest.mark.parametrize(("family", "engine"), COVERING_CASES)
@pytest.mark.usefixtures("few_folds")
def test_every_family_and_engine_fits_validates_and_predicts_every_row(family, engine):
    fit = quick(family, engine, incomplete(), missing="keep")
    new = incomplete(30, seed=1)
    assert "with missing values" in str(fit)
    assert fit.evaluate().rows == 90
    assert fit.evaluate(new).rows == 30
    assert np.isfinite(expected(fit, new)).all()
    assert np.isfinite(expected(fit.sparsify(2), new)).all()
    np.testing.assert_allclose(expected(fit, new[7:8]), expected(fit, new)[7:8])
    assert fit.importance().index[0] == "x1"


def test_a_missing_value_that_tells_is_learnt():
    rng = np.random.default_rng(0)
    data = normal_features(rng, 600, 2)
    is_missing = rng.random(600) < 0.3
    data = data.assign(
        x0=data.x0.mask(is_missing), y=rng.random(600) < expit(3 * is_missing - 2)
    )
    fit = rvm("y ~ .", data, missing="keep", event=True, engine="evidence", seed=1)
    p = fit.predict_proba(pd.DataFrame({"x0": [0, np.nan], "x1": 0}))[True]
    assert p.tolist() == pytest.approx(data.y.groupby(is_missing).mean().tolist(), abs=0.05)


@pytest.mark.parametrize("family", ["bernoulli", "categorical", "poisson"])
def test_widening_a_missing_value_that_was_learnt_leaves_the_mean_response_alone(family):
    model = model_of(quick(family, "evidence", incomplete(200), missing="keep", draws=100))
    full, rows = model.predictor, model.design.rows
    term, rows = full.term(Imputations), rows.take(rows.unknown[:, 0])
    full = full.replacing(replace(term, is_learnt=np.ones_like(term.is_learnt)))
    wide, plain = (p.given(rows).mean for p in (full, full.without(Imputations)))
    np.testing.assert_allclose(wide.mean(axis=1), plain.mean(axis=1), rtol=1e-3, atol=1e-4)
    assert wide.std(axis=1).mean() > 1.3 * plain.std(axis=1).mean()


def test_drop_counts_what_it_drops_by_class_and_names_the_option():
    data = pd.DataFrame({"x": np.arange(20.0) ** 2, "y": ["ill"] * 5 + ["well"] * 15})
    data.loc[[0, 1, 2, 9], "x"] = np.nan
    message = r"4 incomplete rows of 20 \('ill' 3 of 5, 'well' 1 of 15\).*missing='keep'"
    with pytest.warns(RVMWarning, match=message):
        assert encode("y ~ x", data, missing="drop").dropped == 4


@pytest.mark.parametrize("missing", ["drop", "keep"])
def test_an_empty_column_is_left_out_with_a_warning(data, missing):
    with pytest.warns(RVMWarning, match="1 column with no value at all: 'lab'"):
        design = encode("y ~ . + lab:x1", data.assign(lab=np.nan), missing=missing)
    np.testing.assert_array_equal(replay(design, data), encode("y ~ .", data).rows.x)


def test_a_row_without_its_response_or_offset_is_still_left_out():
    data = incomplete().assign(
        x2=lambda d: d.x2.mask(d.index == 1), y=lambda d: d.y.mask(d.index == 0)
    )
    with pytest.warns(RVMWarning, match="2 incomplete rows"):
        fit = quick("bernoulli", "evidence", data, "x1 + offset(x2)", missing="keep")
    assert fit.predict(data).isna().tolist() == [False, True] + [False] * 88


def test_is_na_keeps_a_row_as_it_does_in_r():
    data = incomplete()
    design = encode("y ~ is.na(x1) + ifelse(is.na(x1), 0, x1) + x2", data)
    np.testing.assert_array_equal(
        design.rows.x[:, :2], np.c_[data.x1.isna(), data.x1.fillna(0)]
    )
    assert encode("y ~ x1 + is.na(x1)", data, missing="keep").encoder.layout.terms == (
        "x1",
        "is.na(x1)",
    )
    with pytest.raises(RVMError, match="takes a column's name"):
        encode("y ~ is.na(x2 + 1)", data)


@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
def test_cross_validation_the_estimators_and_the_plots_take_missing_values():
    data, options = incomplete(), {"missing": "keep", "engine": "evidence"}
    assert cross_validate("y ~ x1 + region", data, folds=3, seed=1, **options).rows == 90
    guess = (data.y == "ok").mean()
    for x in (data[["x1", "region"]], data[["x1", "x2"]].to_numpy()):
        assert RVMClassifier(**options).fit(x, data.y).score(x, data.y) > guess + 0.05
        with pytest.raises(ValueError, match="NaN"):
            RVMRegressor(engine="evidence", missing="error").fit(x, data.cost)
    for formula in ("y ~ x1 + x2", "cost ~ x1", "cost ~ x1 + region"):
        figure = rvm(formula, data.astype({"x1": "Float64"}), seed=1, **options).plot()
        assert np.isfinite(figure.axes[0].get_xlim()).all()


@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
def test_the_command_line_keeps_missing_values_and_names_its_own_flag(tmp_path, capsys):
    incomplete().to_csv(table := tmp_path / "t.csv", index=False)
    fit = ["fit", str(table), "y ~ x1 + region", "--engine", "evidence", "--seed", "1"]
    assert main([*fit, "--gaps", "drop"]) == 0
    assert "pass --gaps keep" in capsys.readouterr().err
    assert main([*fit, "--save", str(tmp_path / "f.rvm")]) == 0
    incomplete().assign(region="north").to_csv(table, index=False)
    predict = ["predict", str(tmp_path / "f.rvm"), str(table), "-o", str(tmp_path / "p.csv")]
    assert main([*predict, "--new-levels", "error"]) == 1
    assert main(predict) == 0
    assert pd.read_csv(tmp_path / "p.csv").notna().all(axis=None)
