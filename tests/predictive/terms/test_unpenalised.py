import numpy as np
import pytest

from stanrvm._api.fit import model_of
from stanrvm._explain.unshrinking import Unshrinker
from stanrvm._predictive.terms.unpenalised import UnpenalisedColumns
from tests.predictors import CALLS, fitted


def test_a_number_gets_a_line_and_two_curves_and_a_category_its_levels():
    model = model_of(fitted("counts"))
    unshrinker, rows = Unshrinker(model.predictor, model.design.rows, 1.0), model.design.rows
    line, step, bump = unshrinker.freed("x1").term(UnpenalisedColumns).columns(rows).T
    assert np.corrcoef(line, CALLS["counts"][1].x1)[0, 1] == pytest.approx(1)
    np.testing.assert_allclose([step, bump], [np.tanh(line), np.exp(-(line**2) / 2)])
    assert unshrinker.freed("region").term(UnpenalisedColumns).columns(rows).shape == (120, 3)
