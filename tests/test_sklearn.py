import pickle

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline as resampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from stanrvm import RBF, rvm
from stanrvm.sklearn import RVMClassifier, RVMRegressor
from tests.examples import responses

DATA = responses()
NUMBERS = DATA[["x1", "x2"]]
FAST = {"engine": "evidence", "draws": 50, "random_state": 0}


@pytest.mark.filterwarnings("ignore::stanrvm.RVMWarning")
@parametrize_with_checks([RVMClassifier(**FAST), RVMRegressor(**FAST)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_the_default_is_rvm_with_names_text_columns_and_weights():
    features, weight = DATA[["x1", "region"]], 1 + np.arange(90) % 2
    model = RVMClassifier(random_state=0).fit(features, DATA.y, sample_weight=weight)
    fit = rvm("y ~ x1 + region", DATA, weights=weight, seed=model.fit_.seed)
    np.testing.assert_array_equal(model.predict_proba(features), fit.predict_proba(DATA))
    assert list(model.feature_names_in_) == ["x1", "region"]
    pd.testing.assert_frame_equal(model.relevance_vectors_, fit.relevance_vectors)


@pytest.mark.filterwarnings("ignore:Predicting far")
def test_it_is_tuned_inside_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), RVMRegressor(**FAST))
    grid = {"rvmregressor__kernel": ["linear", RBF([0.7, 30])]}
    assert GridSearchCV(pipeline, grid, cv=3).fit(NUMBERS, DATA.cost).best_index_ == 1


def test_it_follows_a_resampler():
    model = resampling_pipeline(RandomUnderSampler(random_state=0), RVMClassifier(**FAST))
    p = model.fit(NUMBERS, DATA.y).predict_proba(NUMBERS)
    assert p[:, 0].mean() > (DATA.y == "fraud").mean() + 0.03


def test_the_regressors_sd_is_that_of_a_new_observation():
    model = RVMRegressor(**FAST | {"draws": 2000}).fit(NUMBERS, DATA.cost)
    new = model.fit_.predict_draws(NUMBERS, scale="observation")
    np.testing.assert_allclose(
        model.predict(NUMBERS, return_std=True)[1], new.std((0, 1)), rtol=0.04
    )


def test_in_an_estimator_that_an_older_release_pickled_rbf_is_still_the_default_kernel():
    model = RVMRegressor(kernel="rbf")
    assert pickle.loads(pickle.dumps(model)).kernel == "rbf"
    old = RVMRegressor.__new__(RVMRegressor)
    old.__setstate__(BaseEstimator.__getstate__(model).copy())
    assert old.kernel == "auto"


def test_weights_that_sum_to_one_are_relative_and_grades_keep_their_order():
    rng = np.random.default_rng(0)
    x, grades = rng.normal(size=(200, 1)), ["low", "medium", "high"]
    codes = np.digitize(3 * x[:, 0] + rng.logistic(size=200), [-1, 1])
    y = pd.Series(pd.Categorical.from_codes(codes, grades, ordered=True))
    model = RVMClassifier(family="ordinal", engine="ep", random_state=0)
    model.fit(x, y, sample_weight=np.full(200, 1 / 200))
    assert model.fit_.classes == tuple(grades)
    assert model.predict([[-2], [2]]).tolist() == ["low", "high"]
    with pytest.raises(ValueError, match="one class"):
        model.fit(x, y.map(lambda _: "low"))
    with pytest.raises(NotFittedError):
        model.predict(x)
