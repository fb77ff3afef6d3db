"""What a posterior says of rows whose response is known."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import ndtri

from .._design.response import Classes, Response
from .._model.rows import Rows
from .._support.arrays import Array
from .conditional import Conditional, average
from .predictor import Predictor

#: Some thousands of draws cannot tell a smaller probability from 0.
_LEAST_LEVEL = 1e-4
#: Times enough for the area under a survival curve, to about 1% of the follow-up.
_TIMES = 50


@dataclass(frozen=True)
class Scores:
    """How some rows were predicted. Each field has a row as its first axis."""

    #: The prediction of the probabilities or the response, and the mean linear predictor. For
    #: lifetimes the latter is the mean survival, which ranks rows alike under any family.
    mean: Array
    link: Array
    #: The log predictive density of the row's own response.
    log_density: Array
    #: (row, 2): the probabilities that a new observation is below it, and is not above it. They
    #: differ where the response is discrete or censored, and are NaN for classes.
    cdf: Array
    #: (row, horizon): for lifetimes, the probability of surviving beyond each of the
    #: response's.
    survival: Array
    #: For a plain number, the continuous ranked probability score. Otherwise NaN.
    crps: Array

    @classmethod
    def joined(cls, parts: list["Scores"]) -> "Scores":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def take(self, rows: Array) -> "Scores":
        return Scores(*(getattr(self, f.name)[rows] for f in fields(self)))

    def quantile_residuals(self) -> Array:
        """Dunn and Smyth's (1996): standard normal if the fit is right, whatever the family."""
        below, not_above = self.cdf.T
        levels = np.random.default_rng(0).uniform(below, np.maximum(not_above, below))
        return ndtri(np.clip(levels, _LEAST_LEVEL, 1 - _LEAST_LEVEL))

    def is_covered(self, prob: float) -> Array:
        """Whether each response lies in its central predictive interval of this probability.

        For a censored time, it is the probability that the life's end does, by the fit.
        """
        below, not_above = self.cdf.T - 0.5
        if self.survival.size:
            inside = np.minimum(not_above, prob / 2) - np.maximum(below, -prob / 2)
            share = np.maximum(inside, 0) / np.maximum(not_above - below, 1e-300)
            return np.where(not_above > below, share, np.abs(below) <= prob / 2)
        return (below <= prob / 2) & (not_above >= -prob / 2)


def score_chunk(
    response: Response, y: Array, given: Conditional, weights: Array | None = None
) -> Scores:
    mean, cdf, crps = (
        given.point(weights),
        np.full((len(y), 2), np.nan),
        np.full(len(y), np.nan),
    )
    lasting = np.empty((len(y), 0))
    if isinstance(response, Classes):
        mean = np.minimum(mean, 1)
    elif given.family.call:
        bounds = given.family.cdf_bounds(y[:, None], given.eta, given.aux)
        cdf = np.column_stack([average(bound, weights) for bound in bounds])
        lasting = 1 - at_most(given, response.horizons, weights)
    else:
        new = given.observations
        sides = new < y[:, None], new <= y[:, None]
        cdf = np.column_stack([average(side.astype(float), weights) for side in sides])
        crps = _crps(new, y, weights)
    link, density = average(given.eta, weights), given.log_density(y, weights)
    if given.family.has_censoring:
        link = lasting.mean(axis=1)
    return Scores(mean, link, density, cdf, lasting, crps)


def _crps(draws: Array, y: Array, weights: Array | None) -> Array:
    """Twice the pinball loss of each sorted draw at its own level, averaged."""
    if weights is None:
        draws, weights = np.sort(draws), np.full((1, draws.shape[1]), 1 / draws.shape[1])
    else:
        order = np.argsort(draws)
        draws, weights = (np.take_along_axis(values, order, 1) for values in (draws, weights))
    levels, errors = np.cumsum(weights, axis=1) - weights / 2, draws - y[:, None]
    return 2 * average(errors * ((errors > 0) - levels), weights)


def at_most(given: Conditional, values: Array, weights: Array | None = None) -> Array:
    """The probability that a new observation is at most each value, as (row, value)."""
    probabilities = np.empty((len(given.eta), len(values)))
    for column, value in zip(probabilities.T, values, strict=True):
        column[:] = np.clip(average(given.cdf(value), weights), 0, 1)
    return probabilities


def score(predictor: Predictor, rows: Rows) -> Scores:
    response, chunks = predictor.response, predictor.chunks(rows)
    return Scores.joined([score_chunk(response, rows.y[at], given) for at, given in chunks])


def share_beyond(given: Conditional, last: float) -> Array:
    """For lifetimes, given one draw: the share of each row's mean life that lies
    past `last`."""
    times = last * (np.arange(_TIMES) + 0.5) / _TIMES
    return 1 - last * (1 - at_most(given, times)).mean(axis=1) / given.mean[:, 0]
