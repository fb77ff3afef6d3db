"""Rows that are repeated visits, with no group term to say so."""

import numpy as np
import pandas as pd
import pytest

from stanrvm import RVMWarning, load, rvm
from stanrvm._api.fit import model_of
from tests.examples import (
    encode,
    normal_features,
    visits,
)

EP = {"engine": "ep", "seed": 1, "draws": 250}


def people(clue, count=70, seed=0):
    """Five visits each. A person's score is x0 and a level of their own."""
    rng, who = np.random.default_rng(seed), np.arange(count).repeat(5)
    table = normal_features(rng, count, 4).iloc[who].reset_index(drop=True)
    table["y"] = table.x0 + rng.normal(size=count)[who] + rng.normal(0, 0.2, len(who))
    varying = ["x0", "x1"] if clue == "'x2', 'x3'" else ["x0", "x1", "x2", "x3"]
    table[varying] += rng.normal(0, 0.03, (len(who), len(varying)))
    return table.assign(
        **{clue[1:-1]: who + 1_000 * seed} if clue in ("'subject'", "'chick'") else {}
    )


@pytest.mark.parametrize("clue", ["'subject'", "'chick'", "'x2', 'x3'", "near copies"])
def test_subjects_are_found_named_and_not_learnt_by_heart(clue, few_folds):
    fit = rvm("y ~ .", people(clue), **EP)
    said = " ".join(str(fit).split())
    assert clue in said
    assert '"subjects": False' in said.replace("'subjects'", '"subjects"')
    own, new = (fit.evaluate(rows).overall for rows in (None, people(clue, 400, seed=1)))
    assert 0.95 < new.rmse < 1.15  # The best possible is 1.02.
    assert own.rmse == pytest.approx(new.rmse, abs=0.2)
    assert 0.85 < new.coverage < 0.96
    assert fit.loo().pointwise.pareto_k.isna().all()


def test_a_class_that_never_changes_within_a_subject_is_weighted_down(few_folds):
    train, new = people("'subject'"), people("'subject'", 400, seed=1)
    train, new = (
        d.assign(y=d.y.groupby(d.subject).transform("mean") > 0) for d in (train, new)
    )
    fit = rvm("y ~ .", train, **EP)
    np.testing.assert_allclose(model_of(fit).design.fitted_rows.weight, 1 / 5)
    own, found = (fit.evaluate(rows).overall.roc_auc for rows in (None, new))
    assert own == pytest.approx(found, abs=0.1)


def test_a_saved_fit_predicts_the_same_and_needs_no_subject_column(tmp_path):
    table = people("'subject'")
    fit = rvm("y ~ .", table, **EP)
    fit.save(tmp_path / "fit.rvm")
    for rows in (table, table.drop(columns="subject")):
        found = load(tmp_path / "fit.rvm").predict_interval(rows)
        pd.testing.assert_frame_equal(found, fit.predict_interval(rows))


def test_it_can_be_turned_off():
    design = encode("y ~ .", people("'x2', 'x3'"), control={"subjects": False})
    assert design.encoder.subjects is None


@pytest.mark.parametrize("seed", range(20))
def test_independent_rows_have_no_subjects(seed):
    rng = np.random.default_rng(seed)
    table = normal_features(rng, 300, 1 + seed % 6).round(seed % 3)
    table["age"], table["year"] = rng.integers(20, 60, 300), np.arange(300) // 10
    table["y"] = table.x0 + table.age / 10 + table.year / 10 + rng.normal(size=300)
    assert encode("y ~ .", table).encoder.subjects is None


def test_an_identifier_outside_the_formula_counts_only_if_its_responses_are_alike():
    for sd, count in ((0, None), (1, 20)):
        table = visits(sd=sd).rename(columns={"clinic": "clinic_id"})
        assert getattr(encode("score ~ x1", table).encoder.subjects, "count", None) == count


def test_rows_with_no_response_do_not_make_a_column_a_label():
    rng = np.random.default_rng(0)
    table = normal_features(rng, 600, 2).assign(batch=np.arange(600) % 60)
    table["y"] = (table.x0 + rng.normal(size=600)).mask(rng.random(60)[table.batch] < 0.4)
    table["y"] = table.y.fillna(table.x0[:60])  # Every batch has a response.
    with pytest.warns(RVMWarning, match="rows"):
        found = encode("y ~ .", table).encoder
    assert found.subjects is None
    assert found.layout.names == encode("y ~ .", table.dropna()).encoder.layout.names
