"""What a posterior says of rows whose response is known."""

from dataclasses import dataclass, fields

import numpy as np

from .._design.response import Classes
from .._model.rows import Rows
from .._support.arrays import Array
from .predictor import Predictor, average


@dataclass(frozen=True)
class Scores:
    """Each field has a row as its first axis."""

    #: The posterior means of the probabilities or response, and of the linear predictor.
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

    @classmethod
    def joined(cls, parts: list["Scores"]) -> "Scores":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def take(self, rows: Array) -> "Scores":
        return Scores(*(getattr(self, f.name)[rows] for f in fields(self)))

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


def log_density(
    predictor: Predictor, y: Array, eta: Array, weights: Array | None = None
) -> Array:
    """Of each row's response, with the draws averaged under `weights`."""
    logs = predictor.family.log_density(y[:, None], eta, predictor.aux)
    top = logs.max(axis=1)
    return top + np.log(np.maximum(average(np.exp(logs - top[:, None]), weights), 1e-300))


def score_chunk(
    predictor: Predictor, y: Array, eta: Array, weights: Array | None = None
) -> Scores:
    mean, cdf = average(predictor.mean(eta), weights), np.full((len(y), 2), np.nan)
    family, response, lasting = predictor.family, predictor.response, np.empty((len(y), 0))
    if isinstance(response, Classes):
        mean = np.minimum(mean, 1)
    elif family.call:
        bounds = family.cdf_bounds(y[:, None], eta, predictor.aux)
        cdf = np.column_stack([average(each, weights) for each in bounds])
        lasting = survival(predictor, eta, response.horizons, weights)
    else:
        new = predictor.observations(eta)
        sides = new < y[:, None], new <= y[:, None]
        cdf = np.column_stack([average(side.astype(float), weights) for side in sides])
    density = log_density(predictor, y, eta, weights)
    return Scores(mean, average(eta, weights), density, cdf, lasting)


def survival(
    predictor: Predictor, eta: Array, times: Array, weights: Array | None = None
) -> Array:
    """(row, time): the probability of surviving beyond each."""
    probabilities = np.empty((len(eta), len(times)))
    for column, time in zip(probabilities.T, times, strict=True):
        ended = predictor.family.cdf(np.array([time, 1.0]), eta, predictor.aux)
        column[:] = np.maximum(1 - average(ended, weights), 0)
    return probabilities


def score(predictor: Predictor, rows: Rows) -> Scores:
    chunks = predictor.link_chunks(rows)
    return Scores.joined([score_chunk(predictor, rows.y[part], eta) for part, eta in chunks])
