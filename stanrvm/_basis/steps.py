"""Finding a threshold in a feature, where the fit so far is too smooth."""

import numpy as np
from scipy import special

from .._approximation.linear_model import LinearModel
from .._support.arrays import Array
from .derived import Step

_CUTS = 40
#: A step's height is normal, with one of these sds.
_HEIGHTS = np.array([0.1, 0.3, 1.0, 3.0])[:, None]
#: Cuts with less of the posterior than this are left out.
_SLIGHT = 0.01


def best_step(
    column: int, values: Array, share: Array, roots: list[Array], models: list[LinearModel]
) -> tuple[float, Step, float]:
    """The log Bayes factor for a step, its posterior mean shape, and its height's scale.

    Each model's rows were whitened by its `roots`. Cuts lie thickest where those are largest.
    """
    levels, level = np.unique(values, return_inverse=True)
    mass = np.cumsum(np.bincount(level, sum(root**2 for root in roots)))
    marks = np.searchsorted(mass, mass[-1] * (np.arange(_CUTS) + 0.5) / _CUTS)
    cuts = np.unique(np.minimum(marks, len(levels) - 2))
    logs = np.zeros((len(_HEIGHTS), len(cuts)))
    for root, model in zip(roots, models, strict=True):
        steps = root[:, None] * (level[:, None] > cuts)
        sparsity = np.maximum(np.einsum("ij,ij->j", steps, model.solve(steps)), 0)
        quality = model.residual @ steps
        logs += (quality**2 / (sparsity + _HEIGHTS**-2) - np.log1p(sparsity * _HEIGHTS**2)) / 2
    posterior = special.softmax(logs)
    chance = posterior.sum(axis=0)
    cuts, chance = (each[chance >= _SLIGHT] for each in (cuts, chance))
    # Each rise lies within the gap between two values, so that no knot is a row's own.
    starts, gaps = levels[cuts], levels[cuts + 1] - levels[cuts]
    knots = np.unique(np.r_[starts + gaps / 8, starts + gaps * 7 / 8])
    heights = (knots[:, None] > starts + gaps / 2) @ chance / chance.sum()
    heights -= share @ np.interp(values, knots, heights)
    scale = float(posterior.sum(axis=1) @ _HEIGHTS[:, 0])
    return special.logsumexp(logs) - np.log(logs.size), Step(column, knots, heights), scale
