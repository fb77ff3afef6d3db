import numpy as np
import pandas as pd
import pytest

from stanrvm import RVMError
from tests.examples import encode, replay


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("y ~ .", ["x1", "x2", "region"]),
        ("y~.-x2", ["x1", "region"]),
        ("y ~ 1 + x1 + x1", ["x1"]),
        ("y ~ x1:x2", ["x1:x2"]),
        ("y ~ x1*region", ["x1", "region", "x1:region"]),
        ("y ~ region/x1", ["region", "region:x1"]),
        ("y ~ (x1 + x2)^2", ["x1", "x2", "x1:x2"]),
        ("y ~ .^2 - x1:x2", ["x1", "x2", "region", "x1:region", "x2:region"]),
        ("y ~ . - x2 + log(x2)", ["x1", "region", "log(x2)"]),
        ("I(x2 > 3) ~ . - y", ["x1", "region"]),
        ("x2 > 3 ~ x1", ["x1"]),
    ],
)
def test_terms_expand_as_in_r(data, formula, terms):
    assert list(encode(formula, data).encoder.layout.terms) == terms


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(x1^2)", lambda d: d.x1**2),
        ("I(x1**2)", lambda d: d.x1**2),
        ("I(-x1^2 + 2^-1)", lambda d: -(d.x1**2) + 0.5),
        ("log(x2)", lambda d: np.log(d.x2)),
        ("np.log(x2)", lambda d: np.log(d.x2)),
        ("log(x2, base = 2)", lambda d: np.log2(d.x2)),
        ("I(x1 > 0 & x2 < 3 | !x1 > -1)", lambda d: (d.x1 > 0) & (d.x2 < 3) | (d.x1 <= -1)),
        ("I(x2 %% 2 + x2 %/% 2)", lambda d: d.x2 % 2 + d.x2 // 2),
        ("I(region %in% c('east', \"west\"))", lambda d: d.region != "south"),
        ("ifelse(region == 'east', x1, 0)", lambda d: d.x1 * (d.region == "east")),
        ("scale(x2)", lambda d: (d.x2 - d.x2.mean()) / d.x2.std()),
        ("scale(x2, scale = FALSE)", lambda d: d.x2 - d.x2.mean()),
        ("I(x1 - x1.mean())", lambda d: d.x1 - d.x1.mean()),
        ("I((x1 - mean(x1)) / sd(x1))", lambda d: (d.x1 - d.x1.mean()) / d.x1.std()),
        ("x1:x2", lambda d: d.x1 * d.x2),
    ],
)
def test_terms_evaluate_as_in_r(data, term, expected):
    np.testing.assert_allclose(encode(f"y ~ {term}", data).rows.x[:, 0], expected(data))


@pytest.mark.parametrize("term", ["region", "factor(region)", "C(region)", "as.factor(region)"])
def test_every_level_gets_a_column(data, term):
    np.testing.assert_array_equal(
        encode(f"y ~ {term}", data).rows.x, pd.get_dummies(data.region)
    )


def test_factor_makes_categories_of_numbers(data):
    names = encode("y ~ factor(k)", data.assign(k=np.arange(90) % 3)).encoder.layout.names
    assert names == ("factor(k)[0]", "factor(k)[1]", "factor(k)[2]")


@pytest.mark.parametrize(
    "term",
    [
        "poly(x1, 3)",
        "scale(x1)",
        "center(x1):region",
        "I(x1 - x1.mean())",
        "I(x2 / max(x2) > quantile(x1, 0.6))",
        "scale(log(x2 + sd(x1)))",
        "bs(x1, df = 5)",
        "cr(x1, df = 4)",
        "factor(x1 > median(x1))",
    ],
)
def test_a_rows_encoding_does_not_depend_on_its_batch(data, term):
    design = encode(f"y ~ {term}", data)
    order = np.random.default_rng(0).permutation(len(data))
    for rows in ([5], order[:7], order):
        np.testing.assert_allclose(
            replay(design, data.iloc[rows]), design.rows.x[rows], atol=1e-12
        )


@pytest.mark.parametrize(
    "term", ["I(x1.rank())", "cumsum(x1)", "lag(x1)", "np.std(x1)", "I(x1.shift(1))"]
)
def test_a_term_that_cannot_be_frozen_is_refused(data, term):
    with pytest.raises(RVMError, match="cannot be frozen"):
        encode(f"y ~ {term}", data)


@pytest.mark.parametrize(
    "name",
    [
        "a b",
        "x-1",
        "v(g)",
        "I",
        "C",
        "class",
        "é",
        7,
        "log",
        "1",
        "a~b",
        "a'b",
        "TRUE",
        ".",
        "ﬁ",
    ],
)
def test_any_column_name_works_in_backticks_and_under_the_dot(data, name):
    renamed = data[["x1", "y"]].rename(columns={"x1": name})
    for formula in ("y ~ .", f"y ~ `{name}`", f"y ~ I(`{name}` + 0)"):
        design = encode(formula, renamed)
        np.testing.assert_array_equal(replay(design, renamed)[:, 0], data.x1)
    as_response = data[["x1", "y"]].rename(columns={"y": name})
    assert encode(f"`{name}` ~ .", as_response).response.by_code[1] == "fraud"


@pytest.mark.parametrize("name", ["I", "C", "class", "é", "Sepal.Length", "in", "log"])
def test_names_that_r_reads_bare_need_no_backticks(data, name):
    design = encode(f"y ~ {name} + I({name}^2)", data.rename(columns={"x1": name}))
    np.testing.assert_allclose(design.rows.x, np.c_[data.x1, data.x1**2])


@pytest.mark.parametrize(
    "formula", ["y ~ regoin", "y ~ I(regoin == 'a')", "y ~ . - regoin", "regoin ~ x1"]
)
def test_a_misspelt_column_gets_a_suggestion_not_the_callers_variable(data, formula):
    regoin = data.region  # noqa: F841
    with pytest.raises(RVMError, match=r"no column 'regoin'\. Did you mean 'region'\?"):
        encode(formula, data)


def test_a_column_that_looks_like_a_call_gets_the_backtick_hint(data):
    with pytest.raises(RVMError, match=r"backticks: `v\(g\)`"):
        encode("y ~ v(g)", data.rename(columns={"x1": "v(g)"}))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x1 + x2", "needs a response"),
        ("~ x1", "needs a response"),
        ("y ~ ", "needs a response"),
        ("y ~ . - x1 - x2 - region", "no feature"),
        ("y ~ x1 - 1", "removes the intercept"),
        ("y ~ 0 + x1", "removes the intercept"),
        ("y ~ x1 + y", "is the response"),
        ("y ~ x1 x2", "Cannot read"),
        ("y ~ x1 +", "Cannot read"),
        ("y ~ (x1", "brackets"),
        ("y ~ 2 * x1", r"inside I\(\)"),
        ("y ~ x1 + 1 | region", "A group term stands by itself"),
        ("y ~ x1[0]", "Cannot read"),
        ("y ~ I(region + 1)", "arithmetic on text"),
        ("y ~ I(region > 'e')", "no order"),
        ("y ~ I(x1 == 'a')", "compares text with a number"),
        ("y ~ I(x1 %in% c('a'))", "compares text with a number"),
        ("y ~ log(x1)", r"'log\(x1\)' is infinite or undefined \(\d+ rows, first at"),
        ("y ~ I(log(x1) > 0)", "undefined"),
        ("y ~ mean(x1)", "one value for each row"),
        ("y ~ I(3)", "one value for each row"),
        ("y ~ poly(x1, x2)", "one variable"),
        ("y ~ __import__('os')", "cannot be frozen"),
        ("y ~ .^50", "over 5,000 terms"),
        ("y ~ " + "*".join(f"I(x1 + {i})" for i in range(30)), "over 5,000 terms"),
        ("y ~ " + "(" * 30 + "x1" + ")" * 30, "nests"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_formula_is_refused_with_its_cause(data, formula, message):
    with pytest.raises(RVMError, match=message):
        encode(formula, data)


def test_an_integer_identifier_under_the_dot_is_refused(data):
    data["id"] = np.arange(90)
    with pytest.raises(RVMError, match=r"'id' looks like an identifier.*'- id'"):
        encode("y ~ .", data)
    assert "id" in encode("y ~ . + id", data).encoder.layout.terms
    assert "id" not in encode("y ~ . - id", data).encoder.layout.terms
