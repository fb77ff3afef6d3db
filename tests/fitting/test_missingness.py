"""Being missing counts where the evidence shows it, and nowhere else."""

import numpy as np
import pytest

from stanrvm import rvm
from tests.examples import normal_features
from tests.predictors import EP


def table(shift, gaps):
    rng = np.random.default_rng(0)
    rows = normal_features(rng, 300, 2)
    rows["y"] = 3 * rows.x0 + rows.x1 + rng.normal(0, 0.5, 300) + shift * rows.index.isin(gaps)
    return rows.assign(x0=rows.x0.mask(rows.index.isin(gaps)))


def mean_when_blank(formula, rows):
    return rvm(formula, rows, **EP).predict(rows.assign(x0=np.nan)).mean()


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ linear(.)"])
def test_one_gap_does_not_decide_all_later_ones(formula):
    complete = table(0, [])
    rows = table(0, [complete.x0.rank().eq(290).idxmax()])
    assert mean_when_blank(formula, rows) == pytest.approx(complete.y.mean(), abs=0.2)


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ linear(.)"])
def test_gaps_that_go_with_the_response_are_learnt(formula):
    rows = table(6, range(25))
    assert mean_when_blank(formula, rows) == pytest.approx(rows.y[:25].mean(), abs=1)
    assert "go by 'is.na(x0)'" in " ".join(str(rvm(formula, rows, **EP)).split())


def test_a_flag_that_the_formula_names_always_counts():
    rows = table(1, range(5))
    fit = rvm("y ~ linear(x0 + x1 + is.na(x0))", rows, **EP)
    assert (fit.predict(rows) - rows.y)[:5].mean() == pytest.approx(0, abs=0.1)
