"""Finding thresholds in the features, where the fit so far is too smooth."""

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
#: Cutpoints with less posterior probability than this are left out of a step's shape.
_LEAST_PROBABILITY = 0.01


def add_steps(additive: AdditiveTerms, outputs: list[LatentPosterior]) -> None:
    """A step is added if its Bayes factor exceeds the number of features searched."""
    effects = additive.main_effects()
    strongest = sorted(additive.may_step, key=lambda j: -effects[j])[:_MOST_SEARCHED]
    found = [_best_step(j, additive.b[:, j], additive.share, outputs) for j in strongest]
    for log_factor, step, scale in sorted(found, key=lambda each: -each[0])[:_MOST_ADDED]:
        if log_factor > np.log(len(additive.may_step)):
            additive.add_step(step, scale)


def _best_step(
    column: int, values: Array, share: Array, outputs: list[LatentPosterior]
) -> tuple[float, StepFunction, float]:
    """The log Bayes factor for a step, its posterior mean shape, and its height's scale.

    The cutpoints are quantiles of the values, weighted by the rows' site precisions. `sparsity`
    and `quality` are those of Tipping and Faul (2003).
    """
    levels, level = np.unique(values, return_inverse=True)
    mass = np.cumsum(np.bincount(level, sum(each.weight for each in outputs)))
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
        each[probability >= _LEAST_PROBABILITY] for each in (cuts, probability)
    )
    # Each rise lies strictly between two values, so that no knot is a row's own.
    starts, widths = levels[cuts], levels[cuts + 1] - levels[cuts]
    knots = np.unique(np.r_[starts + widths / 8, starts + widths * 7 / 8])
    heights = (knots[:, None] > starts + widths / 2) @ probability / probability.sum()
    heights -= share @ np.interp(values, knots, heights)
    log_factor = special.logsumexp(log_factors) - np.log(log_factors.size)
    scale = float(posterior.sum(axis=1) @ _HEIGHT_SDS[:, 0])
    return log_factor, StepFunction(column, knots, heights), scale
