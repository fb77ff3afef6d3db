"""Target encoding of categories that have too many levels for a column each.

Each level is replaced by the posterior mean of its effect under a common normal prior, given
what a fit without it leaves unexplained, so a rare level is shrunk towards 0. A training row
gets the mean from the other observations of its level, as a new row will.
"""

from dataclasses import replace

import numpy as np

from .._approximation.expectation_propagation import propagate
from .._kernel.pooling import Pooling
from .._model.problem import Problem
from .._model.training_set import TrainingSet
from .._support.arrays import Array
from .building import SelectedBasis
from .feature_block import FeatureBlock

#: The prior precisions that are tried, as multiples of one typical observation's: from levels
#: that are hardly shrunk to levels that are all but ignored.
_STRENGTHS = np.geomspace(0.03, 300, 17)


def without_pooled_terms(data: TrainingSet) -> TrainingSet:
    return replace(
        data, rows=replace(data.rows, x=np.where(data.layout.pooled, 0, data.rows.x))
    )


def learn_pooling(data: TrainingSet, without: SelectedBasis) -> tuple[Pooling, TrainingSet]:
    """The levels' effects, and the data with each code replaced by its leave-one-out effect.

    `without` is the basis of `without_pooled_terms`. A term has a column for each output.
    """
    layout, rows = data.layout, data.rows
    columns = np.flatnonzero(layout.pooled)
    outputs = columns - np.searchsorted(layout.term, layout.term[columns])
    problems = without.problem.separated()[: outputs.max() + 1]
    derivatives = [_derivatives(problem, np.exp(without.log_alpha)) for problem in problems]
    x, effects = rows.x.copy(), []
    for column, output in zip(columns, outputs, strict=True):
        score, curvature = derivatives[output]
        by_level, x[:, column] = level_effects(rows.x[:, column], score, curvature, rows.weight)
        effects.append(by_level)
    return Pooling(columns, tuple(effects)), replace(data, rows=replace(rows, x=x))


def with_pooling(selected: SelectedBasis, pooling: Pooling) -> SelectedBasis:
    """A basis that was chosen on the levels' effects, made to take their codes."""
    scaling = replace(selected.block.scaling, pooling=pooling)
    basis = selected.basis.replacing(replace(selected.block, scaling=scaling))
    if features := FeatureBlock.of(basis):
        basis = basis.replacing(replace(features, scaling=scaling))
    uncertainty = selected.uncertainty and replace(selected.uncertainty, scaling=scaling)
    return replace(selected, basis=basis, uncertainty=uncertainty)


def _derivatives(problem: Problem, alpha: float) -> tuple[Array, Array]:
    """Each row's score and curvature, at its prediction from the other observations."""
    found = propagate(problem, alpha)
    eta = problem.offset + found.cavities[0]
    return problem.estimator.derivatives(problem.y, eta, found.sites.aux)


def level_effects(
    codes: Array, score: Array, curvature: Array, count: Array
) -> tuple[Array, Array]:
    """The effect of each code and then of none; and each row's, with one observation left out.

    `score` and `curvature` are those of one observation's log likelihood, in its level's
    effect. The prior's precision is that under which the leave-one-out effects best predict the
    scores.
    """
    is_known = codes >= 0
    level = np.where(is_known, codes, codes.max() + 1).astype(np.intp)
    weight = np.where(is_known, count, 0)
    size = int(codes.max()) + 2
    total, precision = (
        np.bincount(level, weight * values, size) for values in (score, curvature)
    )
    left_out = np.minimum(weight, 1)
    others_total = total[level] - left_out * score
    others_precision = np.maximum(precision[level] - left_out * curvature, 0)

    def score_statistic(prior: float) -> float:
        effect = others_total / (others_precision + prior)
        return float(
            (count * score) @ effect / np.sqrt((count * curvature) @ effect**2 + 1e-300)
        )

    prior = max(_STRENGTHS * np.average(curvature, weights=count), key=score_statistic)
    return total / (precision + prior), others_total / (others_precision + prior)
