"""The classifiers that stanrvm is measured against, on standardised one-hot features."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

Array = NDArray[Any]


def matrices(train: pd.DataFrame, test: pd.DataFrame) -> tuple[Array, Array, Array]:
    """Training features, training labels and test features."""
    features = train.drop(columns="y")
    text = features.columns.difference(features.select_dtypes("number").columns)
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_pipeline(
        make_column_transformer((one_hot, list(text)), remainder="passthrough"),
        StandardScaler(),
    )
    x = encoder.fit_transform(features)
    return (x, np.asarray(train.y == "positive"), encoder.transform(test.drop(columns="y")))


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


PEERS: dict[str, Callable[[Array, Array], Any]] = {
    "SVC": _svc,
    "forest": lambda x, y: RandomForestClassifier(500, random_state=0).fit(x, y),
    "boosting": lambda x, y: HistGradientBoostingClassifier(random_state=0).fit(x, y),
    "logistic": lambda x, y: LogisticRegression(max_iter=5000).fit(x, y),
    "GP": _gaussian_process,
    "fastrvm": _fastrvm,
}
