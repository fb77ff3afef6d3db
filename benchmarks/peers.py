"""The methods that stanrvm is measured against.

CatBoost takes a table as it is. The others get medians with flags for gaps, one-hot levels,
and standardised columns.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from .protocol import is_numeric

Array = NDArray[Any]
#: Each test row's mean, and its quantiles as (row, level).
Forecast = tuple[Array, Array]


def _text_columns(features: pd.DataFrame) -> list[str]:
    return list(features.columns.difference(features.select_dtypes("number").columns))


def _features(data: pd.DataFrame) -> pd.DataFrame:
    """A gap in text is a level of its own."""
    features = data.drop(columns="y")
    return features.fillna(dict.fromkeys(_text_columns(features), "(missing)"))


def _response(train: pd.DataFrame) -> Array:
    return np.asarray(train.y if is_numeric(train) else train.y == "positive")


def matrices(train: pd.DataFrame, test: pd.DataFrame) -> tuple[Array, Array, Array]:
    """Training features, training responses and test features."""
    features = _features(train)
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    medians = SimpleImputer(strategy="median", add_indicator=True)
    encoder = make_pipeline(
        make_column_transformer((one_hot, _text_columns(features)), remainder=medians),
        StandardScaler(),
    )
    return encoder.fit_transform(features), _response(train), encoder.transform(_features(test))


def catboost(train: pd.DataFrame, threads: int = -1) -> Callable[[pd.DataFrame], Array]:
    """With its defaults. What it returns gives the event's probability, or the mean."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    features = _features(train)
    kind = CatBoostRegressor if is_numeric(train) else CatBoostClassifier
    model = kind(verbose=False, allow_writing_files=False, thread_count=threads)
    model.fit(features, _response(train), cat_features=_text_columns(features))
    if is_numeric(train):
        return lambda test: model.predict(_features(test))
    return lambda test: model.predict_proba(_features(test))[:, 1]


def catboost_classes(train: pd.DataFrame) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """The same for many classes. What it returns gives a column for each."""
    from catboost import CatBoostClassifier

    features, model = (
        _features(train),
        CatBoostClassifier(verbose=False, allow_writing_files=False),
    )
    model.fit(features, train.y, cat_features=_text_columns(features))
    return lambda test: pd.DataFrame(
        model.predict_proba(_features(test)), columns=model.classes_
    )


def _stopped_early(train: pd.DataFrame, loss: str) -> Any:
    """CatBoost on four fifths of the rows. The other fifth says when to stop."""
    from catboost import CatBoostRegressor

    features = _features(train)
    held = np.random.default_rng(0).permutation(len(train)) < len(train) // 5
    model = CatBoostRegressor(loss_function=loss, verbose=False, allow_writing_files=False)
    return model.fit(
        features[~held],
        train.y[~held],
        cat_features=_text_columns(features),
        eval_set=(features[held], train.y[held]),
        early_stopping_rounds=50,
    )


def _catboost_normal(train: pd.DataFrame, test: pd.DataFrame, levels: Array) -> Forecast:
    mean, variance = _stopped_early(train, "RMSEWithUncertainty").predict(_features(test)).T
    return mean, mean[:, None] + np.sqrt(variance)[:, None] * ndtri(levels)


def _catboost_quantiles(train: pd.DataFrame, test: pd.DataFrame, levels: Array) -> Forecast:
    loss = "MultiQuantile:alpha=" + ",".join(f"{level:g}" for level in levels)
    quantiles = np.sort(_stopped_early(train, loss).predict(_features(test)), axis=1)
    return quantiles.mean(axis=1), quantiles


def _quantile_forest(train: pd.DataFrame, test: pd.DataFrame, levels: Array) -> Forecast:
    from quantile_forest import RandomForestQuantileRegressor

    x, y, new = matrices(train, test)
    forest = RandomForestQuantileRegressor(
        500, min_samples_leaf=5, max_samples_leaf=None, random_state=0
    ).fit(x, y)
    return forest.predict(new, "mean"), forest.predict(new, list(levels))


FORECASTERS: dict[str, Callable[[pd.DataFrame, pd.DataFrame, Array], Forecast]] = {
    "CatBoost normal": _catboost_normal,
    "CatBoost quantiles": _catboost_quantiles,
    "quantile forest": _quantile_forest,
}


def svc_search(x: Array, y: Array, scoring: str = "roc_auc", folds: Any = 5) -> Any:
    """A 4 x 4 grid, by five-fold ROC AUC unless told otherwise."""
    grid = {"C": [0.1, 1, 10, 100], "gamma": np.array([0.03, 0.3, 1, 3]) / x.shape[1]}
    return GridSearchCV(SVC(), grid, scoring=scoring, cv=folds).fit(x, y)


def _svc(x: Array, y: Array) -> Any:
    return CalibratedClassifierCV(svc_search(x, y).best_estimator_, ensemble=False).fit(x, y)


def _fastrvm(x: Array, y: Array) -> Any:
    from fastrvm import RVC

    return RVC(kernel="rbf", gamma="scale", fit_intercept=True).fit(x, y)


def _gaussian_process(x: Array, y: Array) -> Any:
    return GaussianProcessClassifier(1.0 * RBF(np.sqrt(x.shape[1]))).fit(x, y)


def _ridge_logistic(x: Array, y: Array) -> Any:
    return LogisticRegressionCV(scoring="neg_log_loss", max_iter=5000).fit(x, y)


def _gaussian_process_regressor(x: Array, y: Array) -> Any:
    kernel = 1.0 * RBF(np.sqrt(x.shape[1])) + WhiteKernel(0.3)
    return GaussianProcessRegressor(kernel, normalize_y=True).fit(x, y)


CLASSIFIERS: dict[str, Callable[[Array, Array], Any]] = {
    "SVC": _svc,
    "forest": lambda x, y: RandomForestClassifier(500, random_state=0).fit(x, y),
    "boosting": lambda x, y: HistGradientBoostingClassifier(random_state=0).fit(x, y),
    "logistic": lambda x, y: LogisticRegression(max_iter=5000).fit(x, y),
    "ridge": _ridge_logistic,
    "GP": _gaussian_process,
    "fastrvm": _fastrvm,
}
REGRESSORS: dict[str, Callable[[Array, Array], Any]] = {
    "forest": lambda x, y: RandomForestRegressor(500, random_state=0).fit(x, y),
    "GP": _gaussian_process_regressor,
    "ridge": lambda x, y: RidgeCV(np.logspace(-6, 5, 45)).fit(x, y),
}
