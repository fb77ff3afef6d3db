"""The data that shape the sampler's path for the group effects: stan/data/groups.stan."""

from typing import Any

import numpy as np

from ..._approximation.correlated_groups import draws_with_correlations
from ..._approximation.normal import Integrated
from ..._model.problem import Problem
from ..._support.arrays import Array

#: Enough for an sd to within 5%.
_DRAWS = 400


def correlation_geometry(problem: Problem, alpha: float) -> dict[str, Any]:
    """The approximate mean and sd of each partial correlation's inverse tanh."""
    if not (problem.groups and (sets := problem.groups.correlated)):
        return {"partial_centre": [], "partial_scale": []}
    scalars = draws_with_correlations(problem, alpha, _DRAWS)[0].scalars
    drawn = np.arctanh(
        np.hstack([joined.partials(joined.correlation(scalars))[0] for joined in sets])
    )
    return {"partial_centre": drawn.mean(axis=0), "partial_scale": drawn.std(axis=0)}


def group_geometry(groups: Integrated | None, root: Array) -> dict[str, Any]:
    """The Stan data that shape the group effects' geometry.

    `root` has a column for each axis of the fixed-prior weights' covariance.
    """
    if groups is None:
        names = "group_lambda group_pull group_coupling fixed_share ties tie_columns"
        return {name: [] for name in names.split()} | {"B": 0, "tie_starts": [1]}
    precision, ties = groups.precision, groups.precision.ties
    variances = precision.prior[:, None] * (groups.slope[:, : len(root)] @ root) ** 2
    shares = np.add.reduceat(variances, precision.groups.starts[:-1]).T
    return {
        "group_lambda": precision.information,
        "group_pull": precision.pivots * groups.centre + ties @ groups.centre,
        "group_coupling": precision.pivots[:, None] * groups.slope + ties @ groups.slope,
        "B": ties.nnz,
        "ties": ties.data,
        "tie_columns": ties.indices + 1,
        "tie_starts": ties.indptr + 1,
        "fixed_share": shares / np.maximum(shares.sum(axis=1, keepdims=True) / 0.999, 1),
    }
