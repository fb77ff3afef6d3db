import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

from stanrvm import RVMError, rvm
from tests.examples import encode, quick, responses

TEST = responses(300, seed=1)


@pytest.fixture(scope="module")
def joint():
    return rvm("kind ~ x1 + region", responses(150), seed=1)


def test_a_softmax_is_healthy_and_near_the_true_probabilities(joint):
    west = 1.0 * (TEST.region == "west")
    truth = softmax(np.c_[2 * TEST.x1, np.ones(300), 2 * west - TEST.x1], axis=1)
    assert joint.diagnostics.ok
    assert (joint.classes, joint.event) == (("high", "low", "mid"), None)
    assert np.abs(joint.predict_proba(TEST) - truth).mean(axis=None) < 0.06


@pytest.mark.parametrize("family", ["categorical", "one_vs_all"])
@pytest.mark.parametrize("engine", ["nuts", "evidence"])
def test_neither_the_order_nor_the_names_of_the_classes_matter(family, engine):
    data = responses().groupby("kind").head(20)  # Equal sizes leave the most room to differ.
    names = {"low": "c", "mid": "a", "high": "b"}
    renamed = data.assign(kind=pd.Categorical(data.kind.map(names), ["b", "c", "a"]))
    first, second = (
        quick(family, engine, each).predict_proba(TEST) for each in (data, renamed)
    )
    assert list(second) == ["b", "c", "a"]
    np.testing.assert_allclose(second, first.rename(columns=names)[list(second)], atol=1e-12)


def test_each_family_turns_its_logits_into_probabilities_as_stated(fit_of):
    for family in ("categorical", "one_vs_all"):
        fit = fit_of(family, "nuts")
        f = fit.predict_draws(TEST, scale="link")
        p = np.exp(f) if family == "categorical" else expit(f)
        p /= p.sum(axis=-1, keepdims=True)
        assert f.shape == (2, 150, 300, 3)
        np.testing.assert_allclose(fit.predict_draws(TEST), p)
        np.testing.assert_allclose(fit.predict_proba(TEST), p.mean(axis=(0, 1)))
        np.testing.assert_allclose(
            fit.predict_interval(TEST)["upper"], np.quantile(p, 0.95, (0, 1))
        )


def test_one_versus_all_fits_each_class_against_the_rest(fit_of):
    fit, data = fit_of("one_vs_all", "nuts"), responses()
    rates = expit(fit.predict_draws(data, scale="link")).mean(axis=(0, 1, 2))
    np.testing.assert_allclose(rates, data.kind.value_counts(True).sort_index(), atol=0.02)
    assert {"mu[low]", "tau[mid]", "w[0,high]", "alpha[1,low]"} <= set(fit.draws())
    for label in fit.classes:
        assert (fit.stan_data(label)["Y"] == 1).sum() == (data.kind == label).sum()


def test_metrics_match_scikit_learn(joint):
    weight = np.arange(300) % 3 + 0.5
    result, p = joint.evaluate(TEST, weights=weight), joint.predict_proba(TEST)
    pair, how = (TEST.kind, joint.predict(TEST)), {"sample_weight": weight}
    marks = pd.get_dummies(TEST.kind)
    wanted = {
        "accuracy": metrics.accuracy_score(*pair, **how),
        "balanced_accuracy": metrics.balanced_accuracy_score(*pair, **how),
        "mcc": metrics.matthews_corrcoef(*pair, **how),
        "macro_f1": metrics.f1_score(*pair, average="macro", **how),
        "macro_precision": metrics.precision_score(*pair, average="macro", **how),
        "roc_auc": metrics.roc_auc_score(marks, p, **how),
        "average_precision": metrics.average_precision_score(marks, p, **how),
        "log_loss": metrics.log_loss(TEST.kind, p, **how),
        "brier": np.average(((p - marks) ** 2).sum(axis=1), weights=weight),
    }
    assert result.overall[list(wanted)].to_dict() == pytest.approx(wanted)
    assert result.overall.between(*result.overall_intervals.T.to_numpy(), "neither").all()
    np.testing.assert_allclose(result.confusion, metrics.confusion_matrix(*pair, **how))
    each = metrics.precision_recall_fscore_support(*pair, **how)
    np.testing.assert_allclose(
        result.per_class[["precision", "recall", "f1", "support"]].T, each
    )


def test_balanced_and_cost_decisions_minimise_the_expected_cost(joint):
    p, shares = joint.predict_proba(TEST), responses(150).kind.value_counts()
    assert joint.predict(TEST, "balanced").tolist() == (p / shares).idxmax(axis=1).tolist()
    costs = pd.DataFrame([[0, 9, 1], [1, 0, 1], [4, 2, 0]], *[["mid", "high", "low"]] * 2)
    assert joint.predict(TEST, costs).tolist() == (p @ costs).idxmin(axis=1).tolist()
    assert not joint.predict(TEST, costs).equals(joint.predict(TEST))


def test_a_class_absent_from_the_test_rows_has_a_missing_recall(joint):
    result = joint.evaluate(TEST[TEST.kind != "mid"])
    assert result.per_class.recall.isna().tolist() == [False, False, True]
    assert np.isnan(result.overall.balanced_accuracy)
    assert np.isfinite(result.overall.log_loss)


@pytest.mark.slow
def test_thresholds_take_one_class_against_the_rest(joint):
    flagged = joint.predict_proba(TEST)["mid"] >= 0.3
    row = joint.thresholds(TEST, event="mid", at=[0.3]).iloc[0]
    assert row.recall == pytest.approx(flagged[TEST.kind == "mid"].mean())
    with pytest.raises(RVMError, match="event="):
        joint.thresholds()
    with pytest.raises(RVMError, match=r"threshold cannot.*'balanced'"):
        joint.predict(TEST, 0.3)


def test_a_sparse_softmax_keeps_the_probabilities(joint):
    sparse = joint.sparsify()
    assert len(sparse.relevance_vectors) <= 6
    assert np.abs(sparse.predict_proba(TEST) - joint.predict_proba(TEST)).mean(axis=None) < 0.05


@pytest.mark.parametrize(
    ("values", "family"),
    [
        ([0.5, 2.5], "bernoulli"),
        (["a", "b", "c"], "categorical"),
        (pd.Categorical([1, 2, 3]), "categorical"),
        ([0.5, 1, 2], "gaussian"),
        (range(11), "gaussian"),
    ],
)
def test_the_family_follows_the_response(values, family):
    data = pd.concat([pd.DataFrame({"y": values})] * 3).assign(
        x=lambda d: np.sin(range(len(d)))
    )
    assert encode("y ~ x", data).family.name == family


def test_a_few_whole_numbers_are_not_guessed_at():
    data = pd.DataFrame({"x": np.sin(range(12)), "y": [1, 2, 3] * 4})
    with pytest.raises(RVMError, match=r"3 distinct whole numbers.*'categorical'.*'gaussian'"):
        encode("y ~ x", data)
    assert encode("factor(y) ~ x", data).response.classes == (1, 2, 3)
    with pytest.raises(RVMError, match="event= is for a response of two classes"):
        encode("factor(y) ~ x", data, event=1)
