"""Estimators for scikit-learn. Each is a thin adapter round `rvm`, whose fit is `fit_`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from ._api.fit import model_of, table_for
from ._api.rvm import rvm
from ._design.noise import CONSTANT
from ._design.response import surely_numeric
from ._families import registry
from ._io.saved import archive
from ._io.tables.frames import as_frame, is_arrow_table
from ._predictive.regressor import observation_sd
from ._support.arguments import one_of
from ._support.arrays import Array
from ._support.errors import RVMValueError
from ._support.extras import require
from ._support.wording import unused_name

require("sklearn", "stanrvm.sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.utils import check_random_state  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y  # noqa: E402
from sklearn.utils.validation import validate_data as _validate  # noqa: E402

__all__ = ["RVMClassifier", "RVMRegressor"]

_FORMAT_KEY = "_stanrvm_format"


def _are_numbers(dtypes: Any) -> bool:
    return all(dtype.kind in "biufc" for dtype in dtypes)


class _Adapter(BaseEstimator):
    def __init__(
        self,
        *,
        prior: Any = "hierarchical",
        kernel: Any = "auto",
        basis: str | int = "auto",
        family: str = "auto",
        noise: Any = None,
        engine: str = "auto",
        missing: str = "keep",
        new_levels: str = "neutral",
        chains: int = 4,
        warmup: int | None = None,
        draws: int | None = None,
        control: Mapping[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.prior = prior
        self.kernel = kernel
        self.basis = basis
        self.family = family
        self.noise = noise
        self.engine = engine
        self.missing = missing
        self.new_levels = new_levels
        self.chains = chains
        self.warmup = warmup
        self.draws = draws
        self.control = control
        self.random_state = random_state

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), _FORMAT_KEY: archive.VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickled estimator.

        In a pickle from before format 6, which has no version, "rbf" meant "auto", and a
        regressor's default was a Gaussian with constant noise.
        """
        if state.pop(_FORMAT_KEY, None) is None:
            is_regressor = isinstance(self, RegressorMixin)
            state["noise"] = CONSTANT if is_regressor else None
            if is_regressor and state["family"] == "auto":
                state["family"] = registry.FOR_NUMBERS
            state["control"] = {**(state["control"] or {}), "subjects": False}
            if state["kernel"] == "rbf":
                state["kernel"] = "auto"
        super().__setstate__(state)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "keep"
        return tags

    def _features(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """A frame keeps its text and categorical columns. Anything else must be numbers."""
        one_of("missing", self.missing, ("error", "keep"))
        if not reset:
            check_is_fitted(self)
        elif hasattr(self, "fit_"):  # A fit that fails must not leave the last one's behind.
            delattr(self, "fit_")
        X = as_frame(X) if is_arrow_table(X) else X
        has_labels = not reset and not _are_numbers(getattr(self, "_dtypes", ()))
        if has_labels or (isinstance(X, pd.DataFrame) and not _are_numbers(X.dtypes)):
            frame = _validate(self, X, reset=reset, skip_check_array=True)
            if not isinstance(frame, pd.DataFrame):
                frame = self._like_training(frame)
            if self.missing != "keep" and frame.isna().any(axis=None):
                missing = list(frame.columns[frame.isna().any()])
                raise RVMValueError(
                    f"X has missing values (NaN) in {missing}. Impute them first, or pass "
                    "missing='keep'."
                )
        else:
            fewest = 2 if reset else 1
            finite = "allow-nan" if self.missing == "keep" else True
            array = _validate(
                self,
                X,
                reset=reset,
                dtype=np.float64,
                ensure_min_samples=fewest,
                ensure_all_finite=finite,
            )
            frame = pd.DataFrame(array, X.index if isinstance(X, pd.DataFrame) else None)
        if reset:
            self._dtypes = list(frame.dtypes)
        numbered = [f"x{j}" for j in range(self.n_features_in_)]
        return frame.set_axis(list(getattr(self, "feature_names_in_", numbered)), axis=1)

    def _like_training(self, X: Any) -> pd.DataFrame:
        """An array that mixes text and numbers holds them all as objects, or all as text."""
        frame = pd.DataFrame(check_array(X, dtype=object, ensure_all_finite=False))
        return frame.astype(
            {j: float for j, dtype in enumerate(self._dtypes) if _are_numbers([dtype])}
        )

    def _fit(self, frame: pd.DataFrame, y: Any, sample_weight: Any, family: str) -> None:
        name = unused_name("y", frame.columns)
        if sample_weight is not None:
            sample_weight = check_array(
                sample_weight, ensure_2d=False, input_name="sample_weight"
            )
            if not sample_weight.any():
                raise RVMValueError("Every sample weight is zero.")
        if isinstance(self, RegressorMixin):
            is_weighted = sample_weight is not None and sample_weight.shape == y.shape
            family = surely_numeric(family, y[sample_weight != 0] if is_weighted else y)
        options = self.get_params(deep=False) | {"family": family}
        seed = int(check_random_state(options.pop("random_state")).randint(2**31 - 1))
        data = frame.assign(**{name: y})
        self.fit_ = rvm(
            f"{name} ~ .", data, weights=sample_weight, seed=seed, progress=False, **options
        )

    def _target(self, frame: pd.DataFrame, y: Any, *, numeric: bool) -> Array:
        return check_X_y(np.zeros((len(frame), 1)), y, y_numeric=numeric, estimator=self)[1]

    @property
    def relevance_vectors_(self) -> pd.DataFrame:
        """The fit's relevance vectors, as `Fit.relevance_vectors` has them."""
        return self.fit_.relevance_vectors

    def _family(self, *, has_classes: bool) -> str:
        if self.family == "auto":
            return registry.FOR_CLASSES if has_classes else self.family
        if self.family not in (known := tuple(registry.names(has_classes=has_classes))):
            raise RVMValueError(f"{type(self).__name__} takes family='auto' or one of {known}.")
        return self.family


class RVMClassifier(ClassifierMixin, _Adapter):
    """A relevance vector classifier. The parameters are `rvm`'s; `random_state` is its seed.

    Attributes:
        classes_: The labels, sorted.
        fit_: The `Fit`, with its summary, intervals and plots.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A sample weight of 2 counts a row twice."""
        family = self._family(has_classes=True)
        frame = self._features(X, reset=True)
        dtype, y = getattr(y, "dtype", None), self._target(frame, y, numeric=False)
        check_classification_targets(y)
        if has_order := isinstance(dtype, pd.CategoricalDtype):
            declared = pd.Categorical(y, dtype=dtype).remove_unused_categories()
        self._fit(frame, declared if has_order else y, sample_weight, family)
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X: Any) -> Array:
        """A column for each of `classes_`, averaged over the posterior."""
        frame = self._features(X, reset=False)
        # A class whose rows all had weight 0 is unknown to the fit.
        p = np.zeros((len(frame), len(self.classes_)))
        p[:, np.searchsorted(self.classes_, self.fit_.classes)] = self.fit_.predict_proba(frame)
        return p

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]


class RVMRegressor(RegressorMixin, _Adapter):
    """A relevance vector regressor. The parameters are `rvm`'s; `random_state` is its seed.

    Attributes:
        fit_: The `Fit`, with its summary, intervals and plots.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A sample weight of 2 counts a row twice."""
        family = self._family(has_classes=False)
        frame = self._features(X, reset=True)
        y = self._target(frame, y, numeric=True).astype(float)
        self._fit(frame, y, sample_weight, family)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The posterior mean and, if asked, the sd of a new observation."""
        frame = self._features(X, reset=False)
        mean = self.fit_.predict(frame).to_numpy(copy=True)
        if not return_std:
            return mean
        return mean, observation_sd(model_of(self.fit_).predictor, table_for(self.fit_, frame))
