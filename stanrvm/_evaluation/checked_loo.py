"""Leave-one-out, held to cross-validation, so that it never flatters.

Importance sampling keeps the kernel and the centres that all the rows chose, and it leaves a
subject's other visits in. Where either shows, the folds' figures take its place.
"""

from typing import Any

import numpy as np
import pandas as pd

from .._fitting.model import FittedModel
from .._predictive.scores import Scores
from .._support.arrays import Array
from .._support.errors import warn
from .._validation import loo, validation
from . import comparison

#: Half the least difference in elpd that counts between two models (Sivula, Magnusson and
#: Vehtari, 2020), so that what is let through cannot decide a comparison.
_SMALL_DIFFERENCE = 2.0


def figures(model: FittedModel) -> dict[str, Any]:
    """The fields of a `Loo`."""
    left_out = loo.leave_one_out(model)
    if _flatters(model, left_out):
        return _of_folds(model) | {"k_limit": left_out.k_limit}
    if unchecked := model.has_kernel and validation.caveat(model):
        warn(unchecked)
    notes = unchecked or "", _scope(model), left_out.caveat
    return {
        "elpd": float(left_out.elpd.sum()),
        "se": loo.standard_error(left_out.elpd),
        "p_loo": left_out.p_loo,
        "pointwise": _table(
            model, left_out.elpd, _predictions(left_out.scores), left_out.pareto_k
        ),
        "k_limit": left_out.k_limit,
        "caveat": " ".join(filter(None, notes)),
    }


def _flatters(model: FittedModel, left_out: loo.LeftOut) -> bool:
    """Whether leave-one-out beats the folds by more than a fold's fit loses for having fewer
    rows.

    A model with no kernel made no choices, so there only the importance sampling can fail.
    """
    has_subjects = model.design.encoder.subjects is not None
    if not (model.has_kernel or has_subjects or left_out.is_unreliable.any()):
        return False
    if (found := validation.validation(model)) is None:
        return False
    elpd = model.design.population.weight @ validation.stand_in(model).log_density
    allowed = _SMALL_DIFFERENCE + max(left_out.p_loo, 0) / (2 * len(found.folds))
    return has_subjects or elpd - validation.pointwise_elpd(model).sum() > allowed


def _of_folds(model: FittedModel) -> dict[str, Any]:
    found, elpd = validation.validation(model), validation.pointwise_elpd(model)
    assert found
    predictions = validation.by_row(model, found.folds, _predictions(found.scores))
    return {
        "elpd": float(elpd.sum()),
        "se": comparison.standard_error(model.design, elpd),
        "p_loo": comparison.elpd_in_sample(model) - float(elpd.sum()),
        "pointwise": _table(model, elpd, predictions, np.full(len(elpd), np.nan)),
        "caveat": f"Importance sampling would flatter this fit, so these are by {found.method}",
    }


def _scope(model: FittedModel) -> str:
    if model.design.sampling:
        return "It is of the sample as it was drawn; evaluate() gives the population's figures."
    if model.design.encoder.groupings:
        return "It is for a new row of a known group; evaluate() gives new groups' figures."
    return ""


def _predictions(scores: Scores) -> Array:
    """Each row's prediction; among many classes, the probability of its true class."""
    return scores.mean if scores.mean.ndim == 1 else np.exp(scores.log_density)


def _table(model: FittedModel, elpd: Array, predictions: Array, k: Array) -> pd.DataFrame:
    name = "probability" if model.design.family.has_classes else "mean"
    columns = {"elpd": elpd, name: predictions, "pareto_k": k}
    return pd.DataFrame(columns, model.design.frame.index, copy=True)
