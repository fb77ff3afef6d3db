"""Leave-one-out predictions by Pareto-smoothed importance sampling (Vehtari et al.)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._approximation.psis import FEWEST_DRAWS, k_limit, smoothed_weights
from .._fitting.model import FittedModel, once_per_model
from .._model.rows import Rows
from .._predictive.predictor import Predictor
from .._predictive.scores import Scores, score_chunk
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.wording import counted


@dataclass(frozen=True)
class LeftOut:
    """For each training row, what the posterior without that row says of it."""

    model: FittedModel
    scores: Scores
    #: The log density with the row left in.
    log_density_in: Array
    pareto_k: Array

    @property
    def k_limit(self) -> float:
        return k_limit(len(self.model.predictor.w))

    @property
    def elpd(self) -> Array:
        """Each row's log predictive density, times its case weight."""
        return self.model.design.rows.weight * self.scores.log_density

    @property
    def p_loo(self) -> float:
        return float(self.model.design.rows.weight @ self.log_density_in - self.elpd.sum())

    @property
    def is_unreliable(self) -> Array:
        return self.pareto_k > self.k_limit

    @property
    def caveat(self) -> str:
        """What to say of rows whose Pareto k is above the limit, if there are any."""
        high = self.is_unreliable
        if not high.any():
            return ""
        share = ""
        if self.model.design.family.has_classes:
            share = f", with {self.elpd[high].sum() / self.elpd.sum():.1%} of the log-loss"
        return f"Pareto k is above its limit on {counted(int(high.sum()), 'row')}{share}."


def has_enough_draws(model: FittedModel) -> bool:
    return len(model.predictor.w) >= FEWEST_DRAWS


def left_out_weights(
    model: FittedModel, rows: Rows
) -> Iterator[tuple[slice, Array, Array, Array]]:
    """Slices of some training rows, with the reference model's linear predictors, the
    (row, draw) importance weights that remove each row, and those weights' Pareto k.

    A row is left out whole, with all its case weight. The basis is held fixed.
    """
    reference: Predictor = model.reference
    if not has_enough_draws(model):
        raise RVMValueError(
            f"Leave-one-out needs at least {FEWEST_DRAWS} draws, and this fit has "
            f"{len(reference.w)}. Fit again with more."
        )
    for part, given in reference.chunks(rows):
        log_likelihood = given.weighted_log_likelihood(rows.y[part], rows.weight[part])
        smoothed = map(smoothed_weights, -log_likelihood)
        weights, k = map(np.array, zip(*smoothed, strict=True))
        yield part, given.eta, weights, k


def leave_one_out(model: FittedModel, *, shifted: bool = False) -> LeftOut:
    """Score each training row without itself: in the sample, or `shifted` to the population."""
    return _leave_one_out(model, shifted and bool(np.any(model.predictor.population_shift)))


@once_per_model
def _leave_one_out(model: FittedModel, is_shifted: bool) -> LeftOut:
    rows, y, predictor = (
        model.design.fitted_rows,
        model.design.rows.y,
        model.predictor.in_sample,
    )
    shift = model.predictor.population_shift if is_shifted else 0.0
    scores, inside, pareto_k = [], np.empty(len(rows)), np.empty(len(rows))
    for part, eta, weights, k in left_out_weights(model, rows):
        eta = predictor.link(rows.take(part)) if model.projected else eta
        given = predictor.given(rows.take(part), eta + shift)
        scores.append(score_chunk(predictor.response, y[part], given, weights))
        inside[part], pareto_k[part] = given.log_density(y[part]), k
    return LeftOut(model, Scores.joined(scores), inside, pareto_k)


def standard_error(pointwise: Array) -> float:
    """The standard error of a sum over rows."""
    return float(np.sqrt(len(pointwise) * pointwise.var(ddof=1)))
