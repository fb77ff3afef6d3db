"""Whether being missing tells something about the response, term by term.

The fit always has a flag for a column's missing values, which takes up whatever sets those rows
apart. From a few rows it is mostly their noise. So a new row goes by the flag only if that
predicts the training rows clearly better than the mean over their imputations does.
"""

from dataclasses import replace

import numpy as np

from .._design.design import Design
from .._families.candidates import DEPARTURE_COST
from .._predictive.predictor import Predictor
from .._predictive.terms.imputation import Imputations
from .._support.arrays import Array

#: From this many rows a flag's error is a twentieth of their sd, so it needs no evidence.
_PLENTY = 400
#: Rows and draws enough for the comparison.
_MOST_ROWS, _DRAWS = 2_000, 128
#: The part of a row's allowance that is taken to be the flag's, and not shared with other rows.
_OF_FLAGS = 0.5


def imputations_of(fitted: Predictor, design: Design) -> Imputations | None:
    """The term for unknown values, given a predictor of the fitted terms alone."""
    layout = design.encoder.layout
    if design.encoder.feature_model is None:
        return None
    term = Imputations.of(design.rows, layout, fitted.kernel_block.scaling.pooling)
    rows = design.fitted_rows
    rows = rows.take(np.flatnonzero(rows.unknown.any(axis=1)))
    is_sure = term.is_learnt | (rows.weight @ rows.unknown >= _PLENTY)
    rows = rows.take(np.flatnonzero((rows.unknown & ~is_sure).any(axis=1)))
    if not len(rows):
        return replace(term, is_learnt=is_sure)
    rows, fewer = rows.merged(layout)[0], fitted.thinned(_DRAWS)
    rows = rows.take(slice(None, None, step := 1 + len(rows) // _MOST_ROWS))

    def log_densities(is_learnt: Array) -> Array:
        predictor = replace(fewer, terms=(*fewer.terms, replace(term, is_learnt=is_learnt)))
        return np.concatenate([g.log_density(rows.y[at]) for at, g in predictor.chunks(rows)])

    # The flags were fitted to these rows, so they pay the WAIC's allowance for that.
    allowances = [
        given.weighted_log_likelihood(rows.y[at], np.ones(len(given.eta))).var(axis=1)
        for at, given in fewer.chunks(rows)
    ]
    gains = log_densities(np.ones_like(is_sure)) - log_densities(is_sure)
    gains -= _OF_FLAGS * np.minimum(np.concatenate(allowances), 1)
    totals = step * (rows.weight * gains) @ rows.unknown
    cost = DEPARTURE_COST + np.log((rows.unknown.any(axis=0) & ~is_sure).sum())
    return replace(term, is_learnt=is_sure | (totals > cost))
