import pickle
import tracemalloc

import cmdstanpy
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from stanrvm import RVMError
from stanrvm._api.fit import model_of
from tests.examples import claims


def test_all_predictions_come_from_the_same_draws(fit, data):
    draws = fit.predict_draws(data)
    assert draws.shape == (4, len(fit.draws()) / 4, 90)
    np.testing.assert_allclose(expit(fit.predict_draws(data, scale="link")), draws)
    proba = fit.predict_proba(data)
    assert tuple(proba.columns) == fit.classes == ("fraud", "ok")
    np.testing.assert_allclose(proba.fraud, draws.mean(axis=(0, 1)))
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    band = fit.predict_interval(data, prob=0.8)
    np.testing.assert_allclose(band["mean"], proba.fraud)
    np.testing.assert_allclose(
        band[["lower", "upper"]].T, np.quantile(draws, [0.1, 0.9], axis=(0, 1))
    )


def test_a_rows_prediction_does_not_depend_on_its_batch(fit):
    data = claims(700)
    whole = fit.predict_proba(data)
    for part in (data.iloc[[650]], data.sample(frac=1, random_state=0)):
        np.testing.assert_allclose(fit.predict_proba(part), whole.loc[part.index], atol=1e-10)


def test_each_kind_of_decision(fit, data):
    proba = fit.predict_proba(data)
    assert fit.predict(data).tolist() == proba.idxmax(axis=1).tolist()
    for decision, cut in [("balanced", (data.y == "fraud").mean()), (0.1, 0.1)]:
        np.testing.assert_array_equal(
            fit.predict(data, decision) == "fraud", proba.fraud >= cut
        )
    costs = pd.DataFrame({"ok": [0, 40], "fraud": [5, 2]}, index=["ok", "fraud"])
    cheapest = (proba @ costs).idxmin(axis=1).tolist()
    assert fit.predict(data, costs).tolist() == cheapest
    assert fit.predict(data, costs.to_dict("index")).tolist() == cheapest
    assert cheapest != fit.predict(data).tolist()


@pytest.mark.parametrize(
    ("decision", "message"),
    [
        ("best", "'most_probable', 'balanced'"),
        (1.5, "from 0 to 1"),
        (np.nan, "from 0 to 1"),
        (np.eye(2), "DataFrame of costs"),
        (pd.DataFrame(1 - np.eye(2)), "among 'ok', 'fraud'"),
        (pd.DataFrame(np.eye(2), ["ok", "fraud"], ["ok", "fraud"]), "no wrong decision"),
    ],
)
def test_a_bad_decision_is_refused(fit, data, decision, message):
    with pytest.raises(RVMError, match=message):
        fit.predict(data, decision)


def test_draws_are_named_as_in_the_paper_and_survive_a_csv(fit, tmp_path):
    size = len(fit.centres)
    features = model_of(fit).predictor.feature_block.names
    assert "line(x1)" in features
    labels = [*range(1, size + 1), *features]
    assert list(fit.draws()) == [
        *("chain", "draw", "mu", "rho", "tau", "w[0]"),
        *(f"w[{s}]" for s in labels),
        *(f"alpha[{s}]" for s in labels),
    ]
    fit.to_csv(tmp_path / "posterior.csv")
    read = pd.read_csv(
        tmp_path / "posterior.csv",
        converters=dict.fromkeys(range(2, 2 * len(labels) + 6), float),
    )
    pd.testing.assert_frame_equal(read, fit.draws(), check_exact=True)
    assert [path.name for path in tmp_path.iterdir()] == ["posterior.csv"]


def test_an_unwritable_path_is_a_clear_error(fit, tmp_path):
    with pytest.raises(RVMError, match=r"Cannot write .*absent"):
        fit.to_csv(tmp_path / "absent" / "posterior.csv")


def test_cmdstans_own_files_open_in_cmdstanpy(fit, tmp_path):
    paths = fit.to_cmdstan_csv(tmp_path / "new folder")
    run = cmdstanpy.from_output_files(tmp_path / "new folder")
    assert len(paths) == 4
    np.testing.assert_array_equal(run.stan_variable("w"), fit.draws().filter(regex=r"^w\["))


def test_relevance_vectors_are_training_rows_most_relevant_first(fit, data):
    vectors = fit.relevance_vectors
    pd.testing.assert_frame_equal(vectors[data.columns], data.loc[vectors.index])
    assert vectors.relevance.is_monotonic_decreasing
    assert set(vectors.parameter) <= set(fit.sparsify().draws())
    assert set(fit.centres.parameter) <= set(fit.draws())


def test_a_fit_is_immutable_and_pickles(fit, data):
    before = fit.predict_proba(data)
    with pytest.raises(AttributeError):
        fit.seed = 2
    draws = fit.draws()
    draws.iloc[:, 2:] = 0.0
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).predict_proba(data), before)


def test_prediction_never_holds_all_rows_by_all_draws(fit):
    fit, data = fit.update(draws=750), claims(20_000)
    tracemalloc.start()
    fit.predict_proba(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(data) * len(fit.draws()) / 10
