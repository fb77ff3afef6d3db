import numpy as np
import pandas as pd
import pytest

from stanrvm import RVMError, load, rvm
from tests.examples import expected, responses
from tests.kept import FOLDER

EVIDENCE = {"engine": "evidence", "seed": 1}


def test_with_no_change_it_is_the_same_fit(fit_of):
    fit = fit_of("gaussian", "evidence")
    pd.testing.assert_frame_equal(fit.update().draws(), fit.draws())


def test_it_is_the_call_with_these_changed():
    options = EVIDENCE | {"weights": "calls", "kernel": "matern", "control": {"timeout": 99}}
    data = responses(seed=2)
    new = rvm("y ~ x1", responses(), **options).update(data, ". ~ . + region", event="ok")
    direct = rvm("y ~ x1 + region", data, event="ok", **options)
    assert (new.formula, new.event) == (direct.formula, "ok")
    np.testing.assert_array_equal(expected(new, data), expected(direct, data))


@pytest.mark.parametrize(
    ("edit", "formula"),
    [
        ("~ . - x2", "cost ~ x1 + x2 - x2"),
        (". ~ I(0.5 * calls) + .", "cost ~ I(0.5 * calls) + (x1 + x2)"),
        ("calls ~ x1", "calls ~ x1"),
    ],
)
def test_a_dot_is_the_old_formula(edit, formula):
    fit = rvm("cost ~ x1 + x2", responses(), **EVIDENCE)
    assert fit.update(formula=edit, family="gaussian").formula == formula


def test_it_uses_the_table_as_it_was_and_stays_sparse():
    data = responses()
    fit = rvm("cost ~ x1 + region", data, **EVIDENCE).sparsify(2)
    data["cost"] = 0.0
    np.testing.assert_array_equal(expected(fit.update(), data), expected(fit, data))


def test_an_array_of_weights_is_never_lost_or_misapplied(tmp_path):
    data = responses()
    fit = rvm("cost ~ x1", data, weights=1 + np.arange(90) % 3, **EVIDENCE)
    np.testing.assert_array_equal(expected(fit.update(), data), expected(fit, data))
    for whole in (True, False):
        fit.save(tmp_path / "fit", training_rows=whole)
        with pytest.raises(RVMError, match="weights came as an array"):
            load(tmp_path / "fit").update(data)
    assert "weighted" not in str(fit.update(data, weights=None))


def test_what_cannot_be_repeated_is_named(fit_of, tmp_path):
    fit = fit_of("gaussian", "evidence")
    fit.save(tmp_path / "fit")
    with pytest.raises(RVMError, match=r"(?s)'calls'.*pass data="):
        load(tmp_path / "fit").update(formula="~ . + calls")
    with pytest.raises(RVMError, match="not 'sead'"):
        fit.update(sead=1)
    with pytest.raises(RVMError, match="format 1"):
        load(FOLDER / "1-gaussian-nuts.rvm").update()


def test_dicts_are_scored_as_tables_are(fit_of):
    fit, rows = fit_of("bernoulli", "evidence"), responses()[:3]
    wanted = fit.predict_proba(rows)
    for given in (rows.to_dict("records"), rows.to_dict("list")):
        pd.testing.assert_frame_equal(fit.predict_proba(given), wanted)
    pd.testing.assert_frame_equal(fit.predict_proba(rows.iloc[0].to_dict()), wanted[:1])
    pd.testing.assert_frame_equal(
        fit.predict_proba(rows.iloc[0].to_dict() | {"x1": None}),
        fit.predict_proba(rows[:1].assign(x1=float("nan"))),
    )
    with pytest.raises(RVMError, match="lists of one length"):
        fit.predict({"x1": [1, 2], "x2": [1], "region": "east"})
