"""Repeated subjects: a known one is predicted as well as under (1 | id)."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest

from stanrvm import RVMError, RVMWarning, load, rvm

EP = {"engine": "ep", "draws": 100, "seed": 1}
MARKS = ("a text label", "a numbered label", "an unnamed number", "two traits", "near copies")


def visits(seed, mark, subjects=60, each=8):
    """The training visits, later ones of the same subjects, and the name of their label."""
    rng, who = np.random.default_rng([seed, 34]), np.tile(np.arange(subjects), each)
    table = pd.DataFrame({"x": rng.normal(size=len(who))})
    traits = rng.normal(size=(subjects, 4))[who]
    if mark == "two traits":
        table[["height", "weight"]] = traits[:, :2]
    elif mark == "near copies":
        table[["x", "a", "b", "c"]] = traits + rng.normal(0, 0.04, traits.shape)
    name = {"a text label": "patient", "an unnamed number": "nr"}.get(mark, "patient_id")
    table[name] = [f"P{k}" for k in who] if mark == "a text label" else who
    table["y"] = table.x + rng.normal(0, 2, subjects)[who] + rng.normal(0, 0.7, len(who))
    return table[: len(who) // 2], table[len(who) // 2 :], name


def error_over_group_terms(seed, mark):
    training, later, name = visits(seed, mark)
    found = training.drop(columns=name) if mark in MARKS[3:] else training
    fits = rvm("y ~ .", found, **EP), rvm(f"y ~ . + (1 | {name})", training, **EP)
    errors = [np.sqrt(np.mean((fit.predict(later) - later.y) ** 2)) for fit in fits]
    return errors[0] / errors[1]


@pytest.mark.parametrize("mark", MARKS)
def test_a_known_subject_is_predicted_as_under_a_group_term(mark):
    assert error_over_group_terms(0, mark) < 1.1


@pytest.mark.study
@pytest.mark.parametrize("mark", MARKS)
def test_so_it_is_over_many_tables(mark):
    assert np.mean([error_over_group_terms(seed, mark) for seed in range(20)]) < 1.1


@pytest.mark.parametrize("mark", ["a text label", "two traits"])
@pytest.mark.usefixtures("few_folds")
def test_nothing_that_is_handed_on_identifies_a_found_subject(mark, tmp_path):
    training, later, name = visits(0, mark)
    training = training.drop(columns=name) if mark == "two traits" else training
    fit = rvm("y ~ .", training, **EP)
    for hand_on in (fit.to_onnx, partial(fit.save, training_rows=False)):
        with pytest.raises(RVMError, match=r"For a file that knows them: y ~ . [+] ") as error:
            hand_on(tmp_path / "refused")
    assert not (tmp_path / "refused").exists()
    pasted = re.search("knows them: (.*)", str(error.value))[1]
    rvm(pasted, training, **EP).to_onnx(tmp_path / "known.onnx")
    fit.to_html(tmp_path / "report.html", rows=True)
    fit.to_csv(tmp_path / "draws.csv")
    for text in (
        str(fit.summary()),
        *((tmp_path / n).read_text() for n in ("report.html", "draws.csv")),
    ):
        assert not re.search(r"[>\[ ]P\d+[<\] ]", text)
    fit.save(tmp_path / "whole.rvm")
    pd.testing.assert_series_equal(
        load(tmp_path / "whole.rvm").predict(later), fit.predict(later)
    )


def test_a_row_with_no_label_is_a_new_subjects():
    training, later, name = visits(0, "a text label")
    fit = rvm("y ~ .", training, **EP)
    new = fit.predict_interval(later.assign(patient="stranger"))
    for rows in (later.assign(patient=None), later.drop(columns=name)):
        pd.testing.assert_frame_equal(fit.predict_interval(rows), new)
        assert np.isfinite(fit.evaluate(rows).overall.rmse)
    known = fit.predict_interval(later)
    assert (known.upper - known.lower).mean() < 0.5 * (new.upper - new.lower).mean()
    np.testing.assert_allclose(fit.explain(later).sum(axis=1), fit.predict(later))


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ linear(x)"])
def test_a_column_outside_the_formula_shapes_the_folds_and_no_prediction(formula):
    training, later, name = visits(0, "a numbered label")
    with pytest.warns(RVMWarning, match=r"add \(1 \| patient_id\) to the formula"):
        beside = rvm(formula, training, **EP)
    without = rvm(formula, training.drop(columns=name), **EP)
    pd.testing.assert_frame_equal(
        beside.predict_interval(later), without.predict_interval(later)
    )
    assert "validation keeps each whole" in str(beside)


def test_a_formula_without_the_label_hands_on_a_model_for_new_subjects(tmp_path):
    training, later, name = visits(0, "two traits")
    fit = rvm(f"y ~ . - {name}", training, **EP)
    fit.save(tmp_path / "new.rvm", training_rows=False)
    assert "Predictions are for new subjects" in str(fit)
    pd.testing.assert_series_equal(
        load(tmp_path / "new.rvm").predict(later), fit.predict(later)
    )


@pytest.mark.parametrize("name", ["income_per_person", "customer", "age"])
def test_a_number_that_the_response_follows_stays_a_feature_whatever_its_name(name):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=400), name: rng.integers(5, 60, 400)})
    fit = rvm(
        "y ~ .", table.assign(y=table.x + 0.1 * table[name] + rng.normal(0, 0.5, 400)), **EP
    )
    assert "Subjects" not in str(fit)
    assert fit.predict({"x": 0, name: 30.5}).item() == pytest.approx(3.05, abs=0.2)
