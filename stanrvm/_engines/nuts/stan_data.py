"""The model, as the data blocks of the Stan programs."""

import os
from typing import Any

from ..._model.problem import LINE_SPREAD, Problem
from ...priors import Generic, Prior
from .programs import family_number
from .subsample import Subsample

#: Less work than this does not pay for a thread.
_CELLS_A_SHARD = 250_000
_MOST_SHARDS = 16
#: Stan runs a chain faster whole than on two threads.
_FEWEST_SHARDS = 3


def model_data(
    problem: Problem, prior: Prior, subsample: Subsample | None = None
) -> dict[str, Any]:
    """The rows and the priors, as stan/data/problem.stan and each program declare them."""
    family, rows = problem.family, subsample.kept if subsample else problem
    phi, response, offset, count = family.stan_rows(rows.phi, rows.y, rows.offset, rows.count)
    return {
        "K": family.outputs,
        "P": problem.fixed,
        "S": problem.shrunk,
        "F": len(problem.lines),
        "fixed_mean": problem.fixed_mean,
        "fixed_sd": problem.fixed_sd,
        "family": family_number(family),
        "N": len(phi),
        "J": response.shape[1],
        "Phi": phi,
        "Y": response,
        "offsets": offset,
        "count": count,
        "A": len(family.auxiliary),
        "aux_lower": [each.lower for each in family.auxiliary],
        "aux_shape": [each.shape for each in family.auxiliary],
        "aux_rate": [each.rate for each in family.auxiliary],
        "subsampled": int(subsample is not None),
        "omitted_H": subsample.H if subsample else [],
        "omitted_h": subsample.h if subsample else [],
        **_prior_data(prior),
    }


def shards(cells: int, chains: int) -> int:
    """Into how many parts a chain's likelihood is cut, each for a thread.

    That changes the draws' rounding, so it depends on the machine and never on how many
    of its cores a fit may use.
    """
    parts = min(cells // _CELLS_A_SHARD, (os.cpu_count() or 1) // chains, _MOST_SHARDS)
    return parts if parts >= _FEWEST_SHARDS else 1


def _prior_data(prior: Prior) -> dict[str, Any]:
    if isinstance(prior, Generic):
        return {"a": prior.a, "b": prior.b}
    return {
        "mu_is_uniform": int(prior.mu_bounds is not None),
        "mu_prior": list(prior.mu_bounds or (prior.mu_mean, prior.mu_sd)),
        "tau_is_gamma": int(prior.c is not None),
        "c": prior.c or 1.0,
        "d": prior.d or 1.0,
        "tau_scale": prior.tau_scale,
        "line_spread": LINE_SPREAD,
    }
