"""Repeated subjects: a known one is predicted as well as under (1 | id)."""

import numpy as np
import pandas as pd
import pytest

from stanrvm import rvm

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
