"""Draws from a normal approximation, in place of a sampler's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._families.auxiliary import Aux, Auxiliary
from .._model.posterior import Draws
from .._model.problem import Problem
from .._support.arrays import Array
from . import factorised_softmax
from .auxiliary import AuxNormal
from .expectation_propagation import Effort, propagate
from .normal import Normal


def deviations(root: Array, size: int, rng: np.random.Generator) -> Array:
    """Normal draws of covariance root' root, in opposite pairs so that their mean is 0."""
    half = rng.standard_normal((size // 2, len(root))) @ root
    return np.vstack([half, -half, np.zeros((size % 2, len(root)))])


def stepped(parameters: Sequence[Auxiliary], aux: Aux, steps: Array) -> dict[str, Array]:
    """Draws of each parameter, from (draw, parameter) unconstrained steps about `aux`."""
    return {
        parameter.name: parameter.constrained(
            parameter.unconstrained(aux[parameter.name]) + step
        )
        for parameter, step in zip(parameters, steps.T, strict=True)
    }


def noise_draws(problem: Problem, size: int, rng: np.random.Generator) -> dict[str, Array]:
    """Draws of the weights of any noise terms."""
    if (noise := problem.noise) is None:
        return {}
    drawn = noise.mode + deviations(noise.root, size, rng)
    return dict(zip(noise.names, drawn.T, strict=True))


def aux_normal(problem: Problem, alpha: Array | float, aux: Aux, normal: Normal) -> AuxNormal:
    if not problem.family.inferred:
        return AuxNormal.none(problem.size)
    dof = problem.size - problem.prior(alpha)[0] @ np.diag(normal.covariance)
    dof += normal.effects_determined.sum() if normal.groups else 0
    residual_dof = max(problem.count.sum() - dof, 1)
    eta = problem.offset + normal.fitted(problem)
    columns = normal.groups.phi if normal.groups else problem.phi
    return AuxNormal.of(problem, aux, eta, columns, normal.root, residual_dof)


def propagated_draws(
    problem: Problem,
    alpha: Array | float,
    size: int,
    seed: int = 0,
    effort: Effort | None = None,
) -> tuple[Draws, bool]:
    """One chain of draws from EP at these precisions of the shrunk weights; and if
    it settled."""
    rng = np.random.default_rng(seed)
    if factorised_softmax.applies(problem) and problem.size > factorised_softmax.MOST_FOR_DRAWS:
        found = factorised_softmax.factorised(problem, float(np.mean(alpha)), None, effort)
        by_class = [
            normal.mean + deviations(normal.root, size, rng) for normal in found.normals
        ]
        return _one_chain(problem, alpha, by_class), found.has_settled
    weights, scalars, b, has_settled = [], {}, np.empty((size, 0)), True
    for part in problem.independent_parts():
        approximation = propagate(part, alpha, effort=effort)
        has_settled &= approximation.has_settled
        normal, aux = approximation.normal, approximation.sites.aux
        w = normal.mean + deviations(normal.root, size, rng)
        joint = aux_normal(part, alpha, aux, normal)
        steps = deviations(joint.root, size, rng)
        weights.append(w := w + steps @ joint.slope.T)
        scalars = stepped(part.family.inferred, aux, steps) | noise_draws(part, size, rng)
        if groups := normal.groups:
            precision, sds = groups.precision, groups.precision.groups.sds
            b = precision.deviations(size, rng)
            b += groups.mean(w)
            root = np.diag(normal.log_group_sd_errors())
            modes = {sd.name: mode for sd, mode in zip(sds, precision.sd, strict=True)}
            scalars |= stepped(sds, modes, deviations(root, size, rng))
    drawn = {name: values[None] for name, values in scalars.items()}
    return replace(_one_chain(problem, alpha, weights), scalars=drawn, b=b[None]), has_settled


def _one_chain(problem: Problem, alpha: Array | float, weights: list[Array]) -> Draws:
    """Join one chain of draws from each independent part's (draw, weight)."""
    w = np.stack(weights, axis=-1).reshape(1, len(weights[0]), -1)
    shrunk = problem.prior(alpha)[0][problem.fixed :]
    return Draws(w, np.broadcast_to(shrunk, (*w.shape[:2], problem.shrunk)))
