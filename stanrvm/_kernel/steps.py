"""Finding thresholds in the features, where the fit so far is too smooth."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from .._support.arrays import Array
from .additive import AdditiveTerms
from .derived import StepFunction
from .latent import LatentPosterior

#: To bound the time of one search: the strongest features that it tries, the cutpoints that it
#: tries in each, and the steps that it may add.
_MOST_SEARCHED, _CUTPOINTS, _MOST_ADDED = 16, 40, 3
#: A step's height is normal with one of these sds, from slight to decisive on the link's scale.
_HEIGHT_SDS = np.array([0.1, 0.3, 1.0, 3.0])[:, None]
#: That of a step which was found under another likelihood, and the factor by which that raises
#: its prior odds. Over splits of the urine data in the benchmarks, such steps cut the RMSE
#: by 8%. With higher odds, steps that only fitted noise are kept too.
_EARLIER_SD, _EARLIER_ODDS = 0.3, 2.0
#: Cutpoints with less posterior probability than this are left out of a step's shape.
_LEAST_PROBABILITY = 0.01


def add_steps(additive: AdditiveTerms, outputs: list[LatentPosterior]) -> None:
    """A step is added if its Bayes factor exceeds the number of features searched."""
    effects = additive.main_effects()
    strongest = sorted(additive.may_step, key=lambda j: -effects[j])[:_MOST_SEARCHED]
    found = [best_step(j, additive.b[:, j], additive.share, outputs) for j in strongest]
    for log_factor, step, scale in sorted(found, key=lambda entry: -entry[0])[:_MOST_ADDED]:
        if log_factor > np.log(len(additive.may_step)):
            additive.add_step(step, scale)


def add_earlier_steps(
    additive: AdditiveTerms, output: LatentPosterior, steps: Sequence[StepFunction]
) -> None:
    """Add the earlier steps that are worth it given each other, by backward elimination.

    A search adds one step at a time, so it can miss a narrow peak, whose sides help only
    together.
    """
    columns = _EARLIER_SD * np.hstack([step(additive.b) for step in steps])
    precision, quality = columns.T @ output.solve(columns), output.residual @ columns
    kept = list(range(len(steps)))
    while kept:
        covariance = np.linalg.inv(precision[np.ix_(kept, kept)] + np.eye(len(kept)))
        mean, variance = covariance @ quality[kept], np.diag(covariance)
        log_factors = (mean**2 / variance + np.log(variance)) / 2
        if log_factors.min() > np.log(len(additive.may_step) / _EARLIER_ODDS):
            break
        del kept[log_factors.argmin()]
    for position in kept:
        additive.add_step(steps[position], _EARLIER_SD)


def best_step(
    column: int, values: Array, share: Array, outputs: list[LatentPosterior]
) -> tuple[float, StepFunction, float]:
    """The log Bayes factor for a step, its posterior mean shape, and its height's scale.

    The cutpoints are quantiles of the values, weighted by the rows' site precisions. `sparsity`
    and `quality` are those of Tipping and Faul (2003).
    """
    levels, level = np.unique(values, return_inverse=True)
    mass = np.cumsum(np.bincount(level, sum(output.weight for output in outputs)))
    marks = np.searchsorted(mass, mass[-1] * (np.arange(_CUTPOINTS) + 0.5) / _CUTPOINTS)
    cuts = np.unique(np.minimum(marks, len(levels) - 2))
    steps = (level[:, None] > cuts).astype(float)
    log_factors = np.zeros((len(_HEIGHT_SDS), len(cuts)))
    for output in outputs:
        sparsity = np.maximum(np.einsum("ij,ij->j", steps, output.solve(steps)), 0)
        quality = output.residual @ steps
        log_factors += quality**2 / (sparsity + _HEIGHT_SDS**-2) / 2
        log_factors -= np.log1p(sparsity * _HEIGHT_SDS**2) / 2
    posterior = special.softmax(log_factors)
    probability = posterior.sum(axis=0)
    cuts, probability = (
        values[probability >= _LEAST_PROBABILITY] for values in (cuts, probability)
    )
    # Each rise lies strictly between two values, so that no knot is a row's own.
    starts, widths = levels[cuts], levels[cuts + 1] - levels[cuts]
    knots = np.unique(np.r_[starts + widths / 8, starts + widths * 7 / 8])
    heights = (knots[:, None] > starts + widths / 2) @ probability / probability.sum()
    heights -= share @ np.interp(values, knots, heights)
    log_factor = special.logsumexp(log_factors) - np.log(log_factors.size)
    scale = float(posterior.sum(axis=1) @ _HEIGHT_SDS[:, 0])
    return log_factor, StepFunction(column, knots, heights), scale
