import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from stanrvm import RVMError, RVMWarning, kernels, rvm
from tests.examples import encode, expected, quick, responses

DATA = responses()


def test_offsets_are_summed_frozen_and_kept_out_of_the_features():
    design = encode("cost ~ offset(x2 - mean(x2)) + x1 + offset(2 * x1)", DATA)
    np.testing.assert_allclose(design.rows.offset, DATA.x2 - DATA.x2.mean() + 2 * DATA.x1)
    assert design.encoder.layout.names == ("x1",)
    assert design.encoder.feature_columns == ["x1"]
    np.testing.assert_allclose(
        design.labelled(DATA.tail(1))[0].rows.offset, design.rows.offset[-1:]
    )


def test_as_in_r_the_dot_includes_an_offsets_column_until_it_is_removed():
    data = DATA[["x1", "x2", "cost"]]
    assert encode("cost ~ . + offset(x2)", data).encoder.layout.names == ("x1", "x2")
    design = encode("cost ~ . - x2 + offset(x2)", data)
    assert design.encoder.layout.names == ("x1",)
    np.testing.assert_array_equal(design.rows.offset, data.x2)


def test_a_column_named_offset_is_a_feature():
    design = encode("cost ~ offset + x1", DATA.rename(columns={"x2": "offset"}))
    assert design.encoder.layout.names == ("offset", "x1")
    assert not design.rows.offset.any()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("cost ~ x1 - offset(x2)", "a term of its own"),
        ("cost ~ x1 * offset(x2)", "a term of its own"),
        ("cost ~ x1 + I(offset(x2))", "a term of its own"),
        ("cost ~ x1 + offset()", "needs a term"),
        ("cost ~ x1 + offset(region)", "one number for each row"),
        ("cost ~ x1 + offset(poly(x2, 2))", "one number for each row"),
        ("cost ~ x1 + offset(x3)", "no column 'x3'"),
        ("cost ~ x1 + offset(log(x1))", "infinite or undefined"),
        ("cost ~ x1 + offset(cost)", "is the response"),
        ("kind ~ x1 + offset(x2)", "'kind' has 3 classes"),
        ("y ~ x1 + offset(100 * x2)", r"logit scale.*offset\(log\(t\)\)"),
    ],
)
def test_an_offset_that_cannot_be_used_is_refused(formula, message):
    with pytest.raises(RVMError, match=message):
        encode(formula, DATA)


def test_a_missing_value_in_an_offset_is_a_missing_value():
    data = DATA.assign(x2=DATA.x2.mask(DATA.index == 3))
    with pytest.warns(RVMWarning, match="'x2' 1"):
        fit = quick("gaussian", "evidence", data, "x1 + offset(x2)")
    assert np.flatnonzero(np.isnan(expected(fit, data))).tolist() == [3]


@pytest.mark.parametrize("family", ["gaussian", "student_t"])
@pytest.mark.parametrize("engine", ["evidence", "nuts"])
@pytest.mark.usefixtures("few_folds")
def test_a_regression_with_an_offset_is_that_of_the_difference(family, engine):
    data = DATA.assign(t=np.round(40 * DATA.x2))
    plain = quick(family, engine, data, "x1")
    moved = quick(family, engine, data.assign(cost=data.cost + data.t), "x1 + offset(t)")
    for first, second in ((plain, moved), (plain.sparsify(3), moved.sparsify(3))):
        difference = second.predict_interval(data).sub(data.t, axis=0)
        np.testing.assert_allclose(difference, first.predict_interval(data), atol=1e-3)
        assert second.evaluate().overall.rmse == pytest.approx(
            first.evaluate().overall.rmse, 1e-3
        )
    assert [*moved.importance().index] == ["x1"]


@pytest.mark.parametrize("engine", ["evidence", "gibbs", "nuts"])
@pytest.mark.filterwarnings("ignore:The run is unhealthy")
def test_two_classes_with_an_offset_match_statsmodels(engine):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.integers(-2, 3, 600), "t": rng.choice([-2.0, 0, 3], 600)})
    data["y"] = rng.random(600) < expit(data.x - 1 + data.t)
    options = {"kernel": kernels.Linear(), "engine": engine, "draws": 400, "warmup": 100}
    fit = rvm("y ~ x + offset(t)", data, chains=2, seed=1, **options)
    exact = sm.GLM(data.y, sm.add_constant(data.x), sm.families.Binomial(), data.t).fit()
    for each in (fit, fit.sparsify(1)):
        np.testing.assert_allclose(
            each.predict_proba(data)[True], exact.fittedvalues, atol=0.015
        )
