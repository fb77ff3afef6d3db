"""Leave-one-out predictions by Pareto-smoothed importance sampling (Vehtari et al.)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._arrays import Array
from .._errors import RVMValueError
from .._features import Rows
from .._importance import FEWEST_DRAWS, k_limit, smoothed_weights
from .._prediction import Predictor, Scores
from .._wording import counted


@dataclass(frozen=True)
class LeftOut:
    """For each training row, what the posterior without that row says of it."""

    scores: Scores
    #: The log density with the row left in.
    log_density_in: Array
    pareto_k: Array
    k_limit: float

    def caveat(self, weight: Array) -> str:
        """What to say of rows whose Pareto k is above the limit, if there are any."""
        high = self.pareto_k > self.k_limit
        if not high.any():
            return ""
        share = ""
        if not self.scores.are_numeric:
            loss = -weight * self.scores.log_density
            share = f", with {loss[high].sum() / loss.sum():.1%} of the log-loss"
        return (
            f"Pareto k is above its limit on {counted(int(high.sum()), 'row')}{share}. "
            "Leave-one-out may be optimistic there; rows held out from the fit give a surer "
            "check."
        )


def left_out_weights(
    fitted: Predictor, rows: Rows
) -> Iterator[tuple[slice, Array, Array, Array]]:
    """Slices of the rows, with their linear predictors, the (row, draw) weights that
    remove each, and those weights' Pareto k.

    A row is left out whole, with all its case weight. The basis is held fixed.
    """
    if len(fitted.w) < FEWEST_DRAWS:
        raise RVMValueError(
            f"Leave-one-out needs at least {FEWEST_DRAWS} draws, and this fit has "
            f"{len(fitted.w)}. Fit again with more."
        )
    for part, f in fitted.link_draws(rows.x):
        log_likelihood = fitted.family.log_likelihood(rows.y[part, None], f, fitted.noise)
        smoothed = map(smoothed_weights, -rows.weight[part, None] * log_likelihood)
        weights, k = map(np.array, zip(*smoothed, strict=True))
        yield part, f, weights, k


def leave_one_out(model: Predictor, fitted: Predictor, rows: Rows) -> LeftOut:
    """`fitted` is the model that was sampled: `model` itself, or the one it projects."""
    scores, table = [], np.empty((2, len(rows)))
    for part, f, weights, k in left_out_weights(fitted, rows):
        f = f if model is fitted else model.link(rows.x[part])
        scores.append(model.score(rows.y[part], f, weights))
        table[:, part] = model.log_density(rows.y[part], f), k
    return LeftOut(Scores.joined(scores), table[0], table[1], k_limit(len(model.w)))


def standard_error(pointwise: Array) -> float:
    """Of a sum over rows."""
    return float(np.sqrt(len(pointwise) * pointwise.var(ddof=1)))
