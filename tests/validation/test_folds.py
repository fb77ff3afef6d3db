import numpy as np
import pandas as pd
import pytest

from stanrvm import rvm
from stanrvm._api.fit import model_of
from stanrvm._validation import folds
from stanrvm._validation.folds import Folds
from tests.examples import claims, encode, normal_features


def noise(seed, rows=120, columns=30):
    return normal_features(np.random.default_rng(seed), rows, columns).assign(
        y=np.arange(rows) < rows / 6
    )


def test_folds_with_unequal_events_are_fitted_with_equal_shares():
    table = noise(0, 150, 2).assign(y=np.arange(150) < 15)
    model = model_of(rvm("y ~ .", table, engine="evidence", seed=1))
    cut = folds.Folds.of(model.design)
    assert np.ptp(np.bincount(cut.fold, cut.weight * table.y.iloc[cut.position])) == 1
    for number in range(10):
        np.testing.assert_allclose(
            cut.training(model.design, number).rows.totals(2), [121.5, 13.5]
        )


@pytest.mark.parametrize("size", [3, 7])
def test_folds_of_whole_rows_share_out_each_class_and_split_no_copies(size):
    data = pd.concat([claims(), claims().head(20)], ignore_index=True)
    folds = Folds.of_whole_rows(encode("y ~ .", data), size, np.random.default_rng(0))
    fold = folds.fold[np.argsort(folds.position)]
    np.testing.assert_array_equal(fold[90:], fold[:20])
    assert np.ptp(pd.crosstab(fold[:90], data.y[:90].to_numpy()).to_numpy(), axis=0).max() <= 1
    for number, (fitted, scored) in enumerate(folds.splits()):
        np.testing.assert_array_equal(scored, np.flatnonzero(fold == number))
        np.testing.assert_array_equal(fitted, np.flatnonzero(fold != number))
