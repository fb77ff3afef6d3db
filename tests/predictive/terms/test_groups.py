import numpy as np
import pytest

from stanrvm._predictive.terms.groups import GroupEffects
from tests.predictors import awkward_rows, fitted, inputs_of, predictor_of


def test_a_known_group_has_its_draws_and_a_new_one_the_spread_of_the_groups():
    predictor, table = predictor_of("counts"), awkward_rows("counts")
    values = predictor.term(GroupEffects).values(inputs_of(predictor, table))
    draws = fitted("counts").draws()
    np.testing.assert_array_equal(values[0], draws[f"clinic[{table.clinic[0]}]"])
    np.testing.assert_array_equal(values[8], values[9])
    assert values[8].std() == pytest.approx(np.sqrt((draws["sd(clinic)"] ** 2).mean()), rel=0.1)


def test_new_groups_are_kept_apart_without_moving_a_mean():
    predictor = predictor_of("counts")
    rows = inputs_of(predictor, awkward_rows("counts"))
    together, apart = predictor.link(rows), predictor.with_groups_apart().link(rows)
    np.testing.assert_allclose(apart.mean(axis=1), together.mean(axis=1))
    assert np.corrcoef(apart[8:10])[0, 1] < np.corrcoef(together[8:10])[0, 1] - 0.3
