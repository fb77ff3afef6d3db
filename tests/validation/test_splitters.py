import numpy as np
import pytest
from sklearn.model_selection import RepeatedKFold, TimeSeriesSplit

from stanrvm import RVMError, cross_validate
from tests.examples import responses


def test_a_time_series_split_scores_each_period_by_those_before_it():
    data = responses(120).assign(cost=lambda d: d.cost + 100 * (d.index >= 90))
    found = cross_validate(
        "cost ~ x1", data, folds=TimeSeriesSplit(3), engine="evidence", seed=1
    )
    own = found.predictions.loc[1]
    assert list(own.index) == list(range(30, 120))
    assert list(own.fold) == [1] * 30 + [2] * 30 + [3] * 30
    assert own.predicted.max() < 80
    assert found.overall.rmse == pytest.approx(
        np.sqrt(((own.predicted - own.observed) ** 2).mean())
    )
    assert "90 rows in 3 folds" in str(found)


def test_a_splitter_that_scores_rows_again_makes_repeats():
    splitter = RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)
    found = cross_validate("cost ~ x1", responses(), folds=splitter, engine="evidence", seed=1)
    assert (len(found.repeats), len(found.folds), found.rows) == (2, 4, 90)


def test_a_period_without_a_class_is_named():
    data = responses().sort_values("y", ascending=False)
    with pytest.raises(RVMError, match="Split 1 has no row of class 'fraud'"):
        cross_validate("y ~ x1", data, folds=TimeSeriesSplit(3), engine="evidence")
