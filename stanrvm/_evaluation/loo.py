"""Leave-one-out predictions by Pareto-smoothed importance sampling (Vehtari et al.)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._arrays import Array
from .._errors import RVMValueError
from .._families import Bernoulli
from .._features import Rows
from .._importance import FEWEST_DRAWS, k_limit, smoothed_weights
from .._prediction import Predictor, Scores
from .._wording import counted


@dataclass(frozen=True)
class LeftOut:
    """For each training row, what the posterior without that row says of it."""

    scores: Scores
    log_density: Array
    #: The log density with the row left in.
    log_density_in: Array
    pareto_k: Array
    k_limit: float

    def caveat(self, weight: Array) -> str:
        """What to say of rows whose Pareto k is above the limit, if there are any."""
        high = self.pareto_k > self.k_limit
        if not high.any():
            return ""
        loss = -weight * self.log_density
        return (
            f"Pareto k is above its limit on {counted(int(high.sum()), 'row')}, with "
            f"{loss[high].sum() / loss.sum():.1%} of the log-loss. Leave-one-out may be "
            "optimistic there; rows held out from the fit give a surer check."
        )


def left_out_weights(fitted: Predictor, rows: Rows) -> Iterator[tuple[slice, Array, Array]]:
    """Slices of the rows, the (row, draw) weights that remove each, and their Pareto k.

    A row is left out whole, with all its case weight. The basis is held fixed.
    """
    if len(fitted.w) < FEWEST_DRAWS:
        raise RVMValueError(
            f"Leave-one-out needs at least {FEWEST_DRAWS} draws, and this fit has "
            f"{len(fitted.w)}. Fit again with more."
        )
    for part, f in fitted.link_draws(rows.x):
        log_likelihood = Bernoulli.log_likelihood(rows.y[part, None], f)
        smoothed = map(smoothed_weights, -rows.weight[part, None] * log_likelihood)
        weights, k = map(np.array, zip(*smoothed, strict=True))
        yield part, weights, k


def leave_one_out(model: Predictor, fitted: Predictor, rows: Rows) -> LeftOut:
    """`fitted` is the model that was sampled: `model` itself, or the one it projects."""
    table = np.empty((5, len(rows)))
    for part, weights, k in left_out_weights(fitted, rows):
        f = model.basis(rows.x[part]) @ model.w.T
        likelihood = Bernoulli.likelihood(rows.y[part, None], f)
        own = np.clip((weights * likelihood).sum(axis=1), np.finfo(float).tiny, 1)
        table[:, part] = (
            np.minimum((weights * Bernoulli.inverse_link(f)).sum(axis=1), 1),
            (weights * f).sum(axis=1),
            np.log(own),
            np.log(np.maximum(likelihood.mean(axis=1), np.finfo(float).tiny)),
            k,
        )
    return LeftOut(Scores(*table[:2]), table[2], table[3], table[4], k_limit(len(model.w)))


def standard_error(pointwise: Array) -> float:
    """Of a sum over rows."""
    return float(np.sqrt(len(pointwise) * pointwise.var(ddof=1)))
