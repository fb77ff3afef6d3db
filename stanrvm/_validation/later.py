"""What to expect of later rows: the last in time, scored by a fit of the earlier ones."""

from dataclasses import replace

import numpy as np

from .._fitting.model import FittedModel
from .._fitting.train import retrain
from .._model.rows import Rows
from .._predictive.scores import Scores, score
from .._sparsity.sparsify import sparse_predictor
from .._support.arrays import weighted_quantiles
from .._support.errors import RVMError

#: The share of the rows that are held out, and the fewest that are worth a figure.
_LATER, _FEWEST = 0.2, 10
METHOD = "the last fifth of the rows by date, scored by a fit of the earlier ones."


def later_rows(model: FittedModel) -> tuple[Rows, Scores] | None:
    """The last rows by the first date among the features, and their scores.

    None if there is no date, or the earlier rows cannot be fitted.
    """
    design = model.design
    if model.spec is None or model.lifetimes or not (trends := design.encoder.trend_columns):
        return None
    rows = design.rows
    days, is_known = (
        rows.x[:, trends[0]],
        ~rows.unknown[:, design.encoder.layout.term[trends[0]]],
    )
    is_later = is_known & (days > weighted_quantiles(days, rows.weight * is_known, 1 - _LATER))
    if is_later.sum() < _FEWEST:
        return None
    earlier, later = (
        design.take(np.flatnonzero(~is_later)),
        design.take(np.flatnonzero(is_later)),
    )
    try:
        refit = retrain(model.spec, earlier)
    except RVMError:
        return None
    predictor = refit.predictor
    if sparse := model.projected:
        predictor = sparse_predictor(
            predictor, earlier.fitted_rows, sparse.size, refit.vectors_kept
        )
    new, subjects = later.population, design.encoder.subjects
    are_new = subjects and not subjects.are_recognised
    scores = score(predictor, replace(new, groups=-1 - new.groups) if are_new else new)
    return new, scores
