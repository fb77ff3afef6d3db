"""Against R's own answers, which tools/r_cases.py keeps in r_cases.json."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stanrvm import RVMError, RVMWarning, cross_validate, load, rvm
from stanrvm._api.fit import model_of
from stanrvm._design.columns import Table
from stanrvm._design.reading import Reading
from stanrvm._formula.formula import parse
from stanrvm._model.layout import Role
from tests.examples import (
    encode,
    normal_features,
    responses,
)

R = json.loads(Path(__file__).with_name("r_cases.json").read_text())
DATA = pd.DataFrame(R["data"]).assign(y=np.arange(12.0))
READING = Reading.of(Table.of(DATA), dict.fromkeys("abxm", "number") | {"g": "label"}, {})
EVIDENCE = {"engine": "evidence", "seed": 1}


def agrees(text, wanted):
    present, rows = READING.evaluated(parse(f"y ~ I({text})", list(DATA)).terms[0][0], {})
    wanted = np.array(wanted, object).reshape(len(DATA), -1)
    is_known = np.array([row[0] not in ("NA", None) for row in wanted])
    if list(np.arange(len(DATA))[rows]) != list(np.flatnonzero(is_known)):
        return False
    own, wanted = present.reshape(len(present), -1), wanted[is_known]
    if own.dtype == object:
        return own.tolist() == wanted.tolist()
    return own.shape == wanted.shape and np.allclose(own, wanted.astype(float), 1e-9, 1e-9)


def test_expressions_have_the_values_that_r_gives():
    assert len(R["expressions"]) > 500
    assert [text for text, wanted in R["expressions"].items() if not agrees(text, wanted)] == []


def test_formulas_have_the_terms_that_r_gives():
    """A few are refused, such as powers of powers and nesting within nothing."""
    read = {}
    for text in R["formulas"]:
        with contextlib.suppress(RVMError):
            terms = parse(f"y ~ {text} + z", list(DATA)).terms
            read[text] = {frozenset(variable.label for variable in term) for term in terms}
    assert len(read) > max(250, 0.97 * len(R["formulas"]))
    wanted = {
        t: {frozenset(each.split(":")) for each in [*R["formulas"][t], "z"]} for t in read
    }
    assert [text for text in read if read[text] != wanted[text]] == []


def test_a_column_named_like_a_constant_is_the_column():
    data = responses().rename(columns={"x1": "T"})
    np.testing.assert_array_equal(encode("cost ~ I(T * 2)", data).rows.x[:, 0], 2 * data["T"])


@pytest.mark.slow
@pytest.mark.parametrize("missing", ["drop", "keep"])
@pytest.mark.usefixtures("few_folds")
def test_na_in_a_term_is_a_missing_value(missing, tmp_path):
    data = responses().assign(x1=lambda d: d.x1.mask(d.index < 6, 999))
    formula = "cost ~ ifelse(x1 == 999, NA, x1) + cut(x2, c(0, 2, 10, Inf)) + ns(calls, 2)"
    if missing == "drop":
        with pytest.warns(RVMWarning, match="Left out 6 incomplete rows"):
            fit = rvm(formula, data, missing="drop", **EVIDENCE)
        with pytest.warns(RVMWarning, match="Left out 6 incomplete rows"):
            assert cross_validate(formula, data, folds=2, missing="drop", **EVIDENCE).rows == 84
    else:
        fit = rvm(formula, data, missing="keep", **EVIDENCE)
    fit.save(tmp_path / "fit")
    said = load(tmp_path / "fit").predict(data)
    assert said.isna().sum() == (6 if missing == "drop" else 0)
    np.testing.assert_allclose(said[6:9], fit.predict(data[6:9]))
    assert "Predictions" in str(fit.summary())


def test_the_intervals_of_a_cut_are_grades_in_their_own_order():
    formula = "cut(calls, c(-1, 2, 10, Inf)) ~ x1"
    fit = rvm(formula, responses(), family="ordinal", **EVIDENCE)
    assert fit.classes == ("(-1,2]", "(2,10]", "(10, Inf]")


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("s(x1)", "the kernel learns its shape"),
        ("relevel(region, 'west')", "levels = c"),
        ("I(x1 > 0 && x2 > 1)", "Write & for &&"),
        ("df$x1", r"not df\$x"),
        ("I(x1 == NA)", r"is\.na"),
        ("I(0 < x1 < 1)", "Join them with &"),
        ("as.numeric(region)", "To score levels"),
        ("as.numeric(grade)", r"\.cat\.codes"),
        ("as.numeric(factor(calls))", r"\.cat\.codes"),
        ("bs(x1, 5, 9)", "degree ="),
        ("I(x1 %in% x2)", "constants"),
    ],
)
def test_what_does_not_work_gets_our_way_to_say_it(term, message):
    with pytest.raises(RVMError, match=message):
        encode(f"cost ~ {term}", responses().assign(grade=pd.Categorical([10, 20] * 45)))


def test_every_unusable_column_is_named_at_once_with_a_formula_that_works():
    data = responses()[["x1", "cost"]].assign(who=[f"p{n}" for n in range(90)], dose="1.5")
    data["bed no"], data["ratio"] = data.who + "b", np.inf
    with pytest.raises(
        RVMError, match=r"(?s)4 columns.*'who'.*'dose'.*'bed no'.*'ratio'"
    ) as caught:
        encode("cost ~ .", data)
    assert encode(str(caught.value).rpartition("all: ")[2], data).encoder.feature_columns == [
        "x1"
    ]


@pytest.mark.parametrize("text", R["matrices"])
def test_linear_terms_have_the_columns_of_rs_model_matrix(text):
    design = encode(f"y ~ linear({text})", DATA)
    own = design.rows.x[:, design.encoder.layout.role == Role.LINEAR]
    assert sorted(own.T.tolist()) == sorted(np.array(R["matrices"][text]).T[1:].tolist())


def test_a_missing_value_that_a_term_never_reads_costs_no_row():
    data = DATA.assign(packs=DATA.a.where(DATA.f))
    design = encode("y ~ ifelse(f, packs, 0)", data, missing="error")
    np.testing.assert_array_equal(design.rows.x[:, 0], DATA.a * DATA.f)
    with pytest.raises(RVMError, match="undefined"):
        encode("y ~ ifelse(f, log(packs - 5), 0)", data)


@pytest.mark.parametrize("kind", [pd.to_datetime, lambda dates: dates.astype(str)])
def test_a_lifetime_may_be_the_difference_of_two_dates_and_be_censored_at_once(kind):
    start = pd.Series(pd.date_range("2020", periods=12))
    days = np.r_[0, DATA.a[1:]]
    end = start + pd.to_timedelta(days, "D")
    data = DATA.assign(start=kind(start), end=kind(end), e=[0, 1] * 6)
    np.testing.assert_allclose(
        encode("Surv(end - start, e) ~ x", data).rows.y[:, 0], days, atol=0.01
    )
    with pytest.raises(RVMError, match="'end'"):
        encode("Surv(end, e) ~ x", data)


@pytest.mark.parametrize("engine", ["nuts", "ep", "evidence"])
def test_a_model_with_no_feature_has_the_closed_forms(engine, tmp_path):
    data = responses(200).assign(t=lambda d: d.x2)
    rate = rvm("calls ~ offset(log(t))", data, family="poisson", engine=engine, seed=1)
    wanted = np.log(data.calls.sum() / data.t.sum())
    assert rate.coefficients()["mean"]["Intercept"] == pytest.approx(wanted, abs=0.005)
    rvm("y ~ 1", data, engine=engine, seed=1).save(tmp_path / "fit.rvm")
    share = load(tmp_path / "fit.rvm")
    assert share.predict_proba(data)["fraud"][0] == pytest.approx(
        (data.y == "fraud").mean(), abs=0.005
    )
    assert "log-loss" in str(share.summary())


def test_each_dot_of_an_update_is_the_whole_of_the_old_side():
    table = normal_features(np.random.default_rng(0), 60, 3).assign(
        y=lambda d: d.x0 + np.sin(d.index)
    )
    fit = rvm("y ~ x0 + x1", table, engine="ep", seed=1).update(formula=". ~ . + .:x2")
    assert model_of(fit).design.encoder.layout.terms == ("x0", "x1", "x0:x2", "x1:x2")
