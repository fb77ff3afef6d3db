"""Draws from a normal approximation, in place of a sampler's."""

import numpy as np

from .._families.auxiliary import Aux
from .._families.family import Family
from .._model.posterior import Draws
from .._model.problem import Problem
from .._support.arrays import Array
from .expectation_propagation import propagate
from .normal import condition, inverse_root


def deviations(root: Array, size: int, rng: np.random.Generator) -> Array:
    """Normal draws of covariance root' root, in opposite pairs so that their mean is 0."""
    half = rng.standard_normal((size // 2, len(root))) @ root
    return np.vstack([half, -half, np.zeros((size % 2, len(root)))])


def aux_draws(
    family: Family, aux: Aux, freedom: float, size: int, rng: np.random.Generator
) -> dict[str, Array]:
    """Log-normal draws about `aux`, of those that are inferred.

    `freedom` is the residual degrees of freedom.
    """
    steps = deviations(inverse_root(family.aux_precision(aux, freedom)), size, rng)
    return {
        each.name: each.constrained(each.unconstrained(aux[each.name]) + own)
        for each, own in zip(family.inferred, steps.T, strict=True)
    }


def propagated_draws(problem: Problem, log_alpha: float, size: int) -> Draws:
    """One chain from expectation propagation, with this precision for every shrunk weight."""
    rng, alpha, weights, aux = np.random.default_rng(0), np.exp(log_alpha), [], {}
    for part in problem.independent_parts():
        sites = propagate(part, alpha)
        normal = condition(part, alpha, sites)
        weights.append(normal.mean + deviations(normal.root, size, rng))
        if part.family.inferred:
            determined = part.size - part.prior(alpha)[0] @ np.diag(normal.covariance)
            freedom = max(part.count.sum() - determined, 1)
            aux = aux_draws(part.family, sites.aux, freedom, size, rng)
    return Draws(
        np.stack(weights, axis=-1).reshape(1, size, -1),
        np.broadcast_to(problem.prior(alpha)[0][problem.fixed :], (1, size, problem.shrunk)),
        {name: values[None] for name, values in aux.items()},
    )
