"""A label keeps its identity and its order."""

import numpy as np
import pandas as pd
import polars
import pytest

from stanrvm import RVMError, rvm
from stanrvm._io.tables.frames import as_frame
from tests.examples import encode, replay, visits

GRADES = ["low", "medium", "high"]


def graded():
    return visits().assign(y=lambda d: np.array(GRADES)[d.grade.clip(0, 2)])


@pytest.mark.parametrize("convert", [lambda d: d, lambda d: as_frame(polars.from_pandas(d))])
def test_a_categorical_with_no_order_is_refused_as_grades(convert):
    with pytest.raises(RVMError, match=r"'y' are a categorical that has no order.*ordered\(y"):
        encode("y ~ x1", convert(graded().astype({"y": "category"})), family="ordinal")


def test_a_polars_category_has_the_levels_of_its_text_and_an_enum_its_own():
    table = polars.DataFrame({"g": ["b", "C", "a"], "e": GRADES[::-1]})
    frame = as_frame(table.cast({"g": polars.Categorical, "e": polars.Enum(GRADES)}))
    assert [*frame.g.cat.categories] == ["a", "b", "C"]
    assert frame.e.dtype == pd.CategoricalDtype(GRADES, ordered=True)


@pytest.mark.parametrize("engine", ["nuts", "ep"])
def test_a_declared_grade_that_training_lacks_is_kept_and_unlikely(engine):
    dtype = pd.CategoricalDtype(["low", "fair", "medium", "high", "top"], ordered=True)
    data = graded().astype({"y": dtype})
    fit = rvm("y ~ linear(x1)", data, family="ordinal", engine=engine, seed=1)
    assert fit.classes == tuple(dtype.categories)
    wanted = data.y.value_counts(normalize=True, sort=False)
    np.testing.assert_allclose(fit.predict_proba(data).mean(), wanted, atol=0.015)


def test_a_group_with_a_stray_space_is_refused():
    data = visits().assign(site=lambda d: "Site " + d.clinic.astype(str))
    with pytest.raises(RVMError, match="'Site 3 ', which differs only by spaces"):
        replay(encode("score ~ x1 + (1 | site)", data), data[:1].assign(site="Site 3 "))


def test_float32_labels_are_the_same_after_a_csv():
    data = visits().assign(
        dose=lambda d: np.float32(0.1) * (1 + d.clinic % 2).astype("float32")
    )
    design = encode("score ~ factor(dose)", data, new_levels="error")
    again = data.assign(dose=data.dose.astype(str).astype(float))
    assert (again.dose != data.dose).all()
    np.testing.assert_array_equal(replay(design, again), design.rows.x)


def test_long_identifiers_stay_apart_as_levels():
    data = visits().assign(site=lambda d: 2**60 + d.clinic % 3)
    assert encode("score ~ factor(site)", data).rows.x.shape[1] == 3


def test_the_hint_for_a_status_in_words_names_every_label():
    data = visits().assign(event=lambda d: np.where(d.event, "dead", "alive"))
    with pytest.raises(
        RVMError, match=r"one of '(dead|alive)', '(dead|alive)' that means an event"
    ):
        encode("Surv(time, event) ~ x1", data)
