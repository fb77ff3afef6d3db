"""The model, as the data blocks of the Stan programs."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ..._model.groups import Groups
from ..._model.problem import Problem
from ..._support.arrays import Array, row_chunks
from ...priors import Generic, Prior
from .programs import family_number
from .subsample import Subsample

#: Phi, y, the offsets and the counts, with a row each.
RowArrays = tuple[Array, Array, Array, Array]


def model_data(
    problem: Problem, prior: Prior, subsample: Subsample | None = None
) -> dict[str, Any]:
    """The rows and the priors, as stan/data/problem.stan and each program declare them."""
    family, rows = problem.family, subsample.kept if subsample else problem
    (phi, y, offset, count), groups = _sufficient(rows)
    response = family.stan_response(y, count)
    auxiliary = (*problem.estimator.auxiliary, *problem.group_sds)
    pairs = [
        [1 + joined.start + k for k in pair]
        for joined in problem.correlated
        for pair in joined.vine
    ]
    return {
        "K": family.outputs,
        "P": problem.fixed,
        "S": problem.shrunk,
        "fixed_mean": problem.fixed_mean,
        "fixed_sd": problem.fixed_sd,
        "family": family_number(family),
        "N": len(phi),
        "J": response.shape[1],
        "Phi": phi,
        "Y": response,
        "offsets": offset,
        "count": count,
        "T": len(problem.group_sds),
        "G": groups.size if groups else 0,
        "first": groups.starts + 1 if groups else [1],
        "effect": groups.effect.T + 1 if groups else [],
        "Z": groups.value if groups else [],
        "C": len(pairs),
        "pairs": pairs,
        "pair_shape": [shape for joined in problem.correlated for shape in joined.shapes],
        "A": len(auxiliary),
        "aux_lower": [parameter.lower for parameter in auxiliary],
        "aux_shape": [parameter.shape for parameter in auxiliary],
        "aux_rate": [parameter.rate for parameter in auxiliary],
        **_noise_data(problem, len(phi)),
        "subsampled": int(subsample is not None),
        "omitted_H": subsample.H if subsample else [],
        "omitted_h": subsample.h if subsample else [],
        **_prior_data(prior),
    }


def is_reduced(problem: Problem) -> bool:
    """Whether the likelihood is quadratic with one sigma, so that a few rows stand for all."""
    return problem.family.is_quadratic and problem.noise_ratio is None


def _sufficient(problem: Problem) -> tuple[RowArrays, Groups | None]:
    """Reduce the data to as few rows as have the same likelihood.

    Rows that share their row of Z are their mean and their deviations from it, and the
    deviations need no Z. Each of the two parts takes half of the counts.
    """
    phi, y, offset, count = problem.phi, problem.y, problem.offset, problem.count
    if not is_reduced(problem):
        return (phi, y, offset, count), problem.groups
    if (groups := problem.groups) is None:
        return _triangular(phi, y, offset, count), None
    keys = np.hstack([groups.effect, groups.value])
    _, first, cell = np.unique(keys, return_index=True, return_inverse=True, axis=0)
    if len(first) + phi.shape[1] >= len(y):
        return (phi, y, offset, count), groups
    table, totals = np.column_stack([phi, y - offset]), np.bincount(cell := cell.ravel(), count)
    means = sparse.csr_array((count / totals[cell], (cell, np.arange(len(y))))) @ table
    table -= means[cell]
    *within, _, counts = _triangular(table[:, :-1], table[:, -1], np.zeros(len(y)), count)
    table, more = np.sqrt(2) * np.vstack([means, np.column_stack(within)]), len(counts)
    effect, value = (
        np.pad(values[first], ((0, more), (0, 0))) for values in (groups.effect, groups.value)
    )
    arrays = table[:, :-1], table[:, -1], np.zeros(len(table)), np.r_[totals, counts] / 2
    return arrays, replace(groups, effect=effect, value=np.sqrt(2) * value)


def _triangular(phi: Array, y: Array, offset: Array, count: Array) -> RowArrays:
    """Reduce Gaussian rows by QR to at most one row more than there are columns, with the same
    total count and the same weighted sum of squares at any w.
    """
    triangle: Array = np.empty((0, phi.shape[1] + 1))
    for rows in row_chunks(*phi.shape):
        part = np.column_stack([phi[rows], y[rows] - offset[rows]])
        part *= np.sqrt(count[rows, None])
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, part]), mode="r"))
    counts = np.full(len(triangle), count.sum() / len(triangle))
    triangle = triangle / np.sqrt(counts[:, None])
    return triangle[:, :-1], triangle[:, -1], np.zeros(len(counts)), counts


def _noise_data(problem: Problem, rows: int) -> dict[str, Any]:
    ratio, noise = problem.noise_ratio, problem.noise
    offsets = np.zeros(rows) if ratio is None else np.log(ratio)
    return {
        "M": len(noise.names) if noise else 0,
        "noise_offsets": offsets - noise.columns @ noise.mode if noise else offsets,
        "Psi": noise.columns if noise else [],
        "v_sd": noise.prior_sd if noise else [],
    }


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
    }
