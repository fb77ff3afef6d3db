"""Categories with too many levels for a column each.

Each level is replaced by the posterior mean of its effect under a common normal prior, given
what a fit without it leaves unexplained, so a rare level is drawn towards 0. A training row
gets the mean from the other observations of its level, as a new row will.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._approximation.expectation_propagation import propagate
from .._approximation.normal import condition
from .._families.sites import cavities
from .._model.layout import Layout
from .._model.problem import Problem
from .._model.rows import Rows
from .._support.arrays import Array

#: The prior's precision, as multiples of one typical observation's.
_STRENGTHS = np.geomspace(0.03, 300, 17)


@dataclass(frozen=True)
class Pooling:
    """For each of some feature columns, the effects of its codes. The last is for no level."""

    columns: Array
    effects: tuple[Array, ...]

    @classmethod
    def learn(
        cls, rows: Rows, layout: Layout, problems: list[Problem], alpha: float
    ) -> tuple["Pooling", Rows]:
        """From each output's problem without those terms. A term's columns go by output."""
        columns, x, effects = np.flatnonzero(layout.pooled), rows.x.copy(), []
        outputs = columns - np.searchsorted(layout.term, layout.term[columns])
        slopes = [_slopes(problem, alpha) for problem in problems[: outputs.max() + 1]]
        for column, output in zip(columns, outputs, strict=True):
            score, curvature = slopes[output]
            own, x[:, column] = level_effects(rows.x[:, column], score, curvature, rows.weight)
            effects.append(own)
        return cls(columns, tuple(effects)), replace(rows, x=x)

    def __call__(self, x: Array) -> Array:
        x = x.copy()
        for column, effects in zip(self.columns, self.effects, strict=True):
            x[:, column] = effects[np.minimum(x[:, column], len(effects) - 1).astype(np.intp)]
        return x


def _slopes(problem: Problem, alpha: float) -> tuple[Array, Array]:
    """Each row's score and curvature, at its prediction from the other observations."""
    sites = propagate(problem, alpha)
    mean = cavities(sites, *condition(problem, alpha, sites).marginals(problem), problem.count)[
        0
    ]
    eta = (problem.offset + mean)[:, None]
    score, curvature = problem.family.derivatives(problem.y, eta, sites.aux)
    return score[:, 0], curvature[:, 0, 0]


def level_effects(
    codes: Array, score: Array, curvature: Array, count: Array
) -> tuple[Array, Array]:
    """The effect of each code and then of none; each row's with one observation left out.

    `score` and `curvature` are one observation's log likelihood's, in its level's effect. The
    prior's strength is that under which the left-out effects best predict the scores.
    """
    known, one = codes >= 0, np.minimum(count, 1)
    level = np.where(known, codes, codes.max() + 1).astype(np.intp)
    size = int(codes.max()) + 2
    pull, precision = (np.bincount(level, known * count * v, size) for v in (score, curvature))
    others = pull[level] - known * one * score
    seen = np.maximum(precision[level] - known * one * curvature, 0)

    def gain(prior: float) -> float:
        effect = others / (seen + prior)
        return float(
            (count * score) @ effect / np.sqrt((count * curvature) @ effect**2 + 1e-300)
        )

    prior = max(_STRENGTHS * np.average(curvature, weights=count), key=gain)
    return pull / (precision + prior), others / (seen + prior)
