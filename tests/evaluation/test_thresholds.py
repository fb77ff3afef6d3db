import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_curve

from stanrvm import RVMError
from stanrvm._api.fit import model_of
from stanrvm._validation.validation import validation

COSTS = pd.DataFrame({"ok": [0, 20], "fraud": [3, 1]}, index=["ok", "fraud"])


@pytest.mark.filterwarnings("ignore:Pareto k")
def test_the_table_is_the_cross_validated_precision_recall_curve(fit, data):
    found = validation(model_of(fit))
    is_fraud = data.y.iloc[found.folds.position] == "fraud"
    precision, recall, cuts = precision_recall_curve(is_fraud, found.scores.mean)
    table = fit.thresholds()
    np.testing.assert_allclose(table.index, cuts)
    np.testing.assert_allclose(table[["precision", "recall"]].T, [precision[:-1], recall[:-1]])


@pytest.mark.parametrize("held_out", [False, True])
def test_each_row_agrees_with_evaluate(fit, data, held_out):
    rows = data if held_out else None
    for cut, row in fit.thresholds(rows, costs=COSTS, at=[0, 0.15, 0.6, 1]).iterrows():
        result = fit.evaluate(rows, decision=cut)
        assert row.cost == pytest.approx((result.confusion * COSTS).to_numpy().sum() / 90)
        assert row.flagged == result.confusion["fraud"].sum()
        np.testing.assert_allclose(row[1:5], result.per_class.loc["fraud", row.index[1:5]])


def test_a_threshold_outside_zero_to_one_is_refused(fit):
    with pytest.raises(RVMError, match="from 0 to 1, not 20"):
        fit.thresholds(at=[20])


@pytest.mark.parametrize("target", [0.3, 0.6, 1])
def test_a_target_gives_the_one_row_that_just_reaches_it(fit, data, target):
    p = fit.predict_proba(data)["fraud"]
    precision, recall, cuts = precision_recall_curve(data.y == "fraud", p)
    found = fit.thresholds(data, recall=target)
    assert found.index.item() == pytest.approx(cuts[recall[:-1] >= target].max())
    if (reached := precision[:-1] >= target).any():
        found = fit.thresholds(data, precision=target)
        assert found.recall.item() == pytest.approx(recall[:-1][reached].max())
        assert found.precision.item() >= target


def test_a_target_that_cannot_be_reached_or_two_at_once_are_refused(fit, data):
    with pytest.raises(RVMError, match="No threshold gives a precision of 1: the most is"):
        fit.thresholds(pd.concat([data, data.assign(y="ok")]), precision=1)
    with pytest.raises(RVMError, match="only one of"):
        fit.thresholds(recall=0.9, precision=0.5)
