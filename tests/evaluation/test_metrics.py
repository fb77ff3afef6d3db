import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import metrics as sk

from stanrvm._evaluation.classification import tabulate
from stanrvm._model.rows import Rows
from stanrvm._predictive.decisions import Rule
from stanrvm._predictive.scores import Scores
from tests.examples import claims


@pytest.mark.parametrize("decision", ["most_probable", "balanced", 0.7])
@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_match_scikit_learn(fit, decision, weighted):
    test = claims(600, seed=1).round(1)
    weight = np.random.default_rng(0).gamma(2, size=600) if weighted else None
    result = fit.evaluate(test, decision, weights=weight)
    said, p = fit.predict(test, decision), fit.predict_proba(test).fraud.round(13)
    event, by = test.y == "fraud", {"sample_weight": weight}
    precision, recall, f1, support = sk.precision_recall_fscore_support(test.y, said, **by)
    np.testing.assert_allclose(result.confusion, sk.confusion_matrix(test.y, said, **by))
    np.testing.assert_allclose(
        result.per_class[["support", "recall", "specificity", "precision", "f1"]].T,
        [support, recall, recall[::-1], precision, f1],
    )
    expected = {
        "accuracy": sk.accuracy_score(test.y, said, **by),
        "balanced_accuracy": sk.balanced_accuracy_score(test.y, said, **by),
        "g_mean": stats.gmean(recall),
        "mcc": sk.matthews_corrcoef(test.y, said, **by),
        "roc_auc": sk.roc_auc_score(event, p, **by),
        "average_precision": sk.average_precision_score(event, p, **by),
        "log_loss": sk.log_loss(event, p, **by),
        "brier": sk.brier_score_loss(event, p, **by),
    }
    others = ["calibration_slope", "calibration_intercept"]
    assert result.overall.drop(others).to_dict() == pytest.approx(expected)
    assert result.overall.between(*result.overall_intervals.T.to_numpy()).all()


def test_an_undefined_metric_is_missing_not_zero(fit, data):
    absent = fit.evaluate(data[data.y == "ok"])
    assert absent.per_class.support.tolist() == [0, (data.y == "ok").sum()]
    assert (
        absent.per_class.loc["fraud", ["recall", "recall_lower", "recall_upper"]].isna().all()
    )
    assert np.isnan(absent.per_class.specificity["ok"])
    undefined = absent.overall.index[absent.overall.isna()]
    assert [*undefined] == [
        "balanced_accuracy",
        "g_mean",
        "mcc",
        "roc_auc",
        "average_precision",
        "calibration_slope",
        "calibration_intercept",
    ]
    never = fit.evaluate(data, decision=1.0)
    assert never.confusion["fraud"].sum() == 0
    assert np.isnan(never.per_class.precision["fraud"])
    assert never.per_class.recall["fraud"] == 0
    assert "undefined" in str(never)


def tables(y, p):
    rows = Rows.of(np.empty((len(y), 0)), y.astype(float), np.ones(len(y)))
    rule = Rule("threshold", np.array([[0, 0.2], [0.8, 0]]))
    return tabulate(
        rows, Scores(p, p, p, p, p, p), np.ones(2), rule, pd.Index([0, 1]), np.arange(2), 0.9
    )


def test_five_events_out_of_five_leave_honest_doubt():
    y = np.arange(100) < 5
    result = tables(y, np.where(y, 0.9, 0.01))
    recall = result.per_class.loc[1]
    assert recall.recall == recall.recall_upper == 1
    assert recall.recall_lower == pytest.approx(stats.beta.ppf(0.05, 5.5, 0.5), abs=0.02)
    assert result.overall_intervals.lower.roc_auc < 0.95


@pytest.mark.study
def test_intervals_cover_the_populations_metrics():
    rng = np.random.default_rng(0)

    def draw(size):
        p = expit(rng.normal(-2.5, 1.8, size))
        return tables(rng.random(size) < p, p)

    truth = draw(200_000).overall
    ends = [draw(rows).overall_intervals for rows in [100, 100, 100, 450] * 50]
    covered = pd.DataFrame([truth.between(end.lower, end.upper) for end in ends]).mean()
    assert covered.between(0.84, 0.97).all(), covered
