"""Parallel expectation propagation, at fixed prior precisions."""

import numpy as np

from .._families.sites import Sites
from .._model.problem import Problem
from .._support.arrays import Array
from .normal import condition

DAMPING, _LEAST_DAMPING = 0.7, 0.3
_TOLERANCE = 0.02


def propagate(
    problem: Problem, alpha: Array | float, sites: Sites | None = None, sweeps: int = 20
) -> Sites:
    """Sweep until the sites settle."""
    rule, count = problem.site_rule(), problem.count
    sites = sites or problem.start or rule.first()
    damping, before = DAMPING, np.zeros(sites.shift.size)
    for _ in range(sweeps):
        new = rule.updated(sites, *condition(problem, alpha, sites).marginals(problem))
        step = (count * (new.shift - sites.shift).T).ravel()
        # Many near-equal rows push the same way at once, overshoot, and swing back.
        if step @ before < -0.5 * before @ before < 0:
            damping = max(damping * 0.7, _LEAST_DAMPING)
        before = step
        has_settled = rule.relative_change(sites, new, count) <= _TOLERANCE
        sites = sites.towards(new, damping if rule.needs_damping else 1.0)
        if has_settled:
            break
    return sites


def log_evidence(problem: Problem, alpha: Array | float, sites: Sites) -> float:
    """The approximate log probability of the responses, the weights integrated out."""
    normal = condition(problem, alpha, sites)
    normalisers = problem.site_rule().log_normalisers(sites, *normal.marginals(problem))
    fixed = (problem.fixed_mean / problem.fixed_sd) ** 2
    return normal.log_mass - 0.5 * fixed.sum() + problem.count @ normalisers
