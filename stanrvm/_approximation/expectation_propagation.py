"""Parallel expectation propagation, at fixed prior precisions."""

from dataclasses import replace

import numpy as np

from .._families.sites import Sites
from .._model.problem import Problem
from .._support.arrays import Array
from .normal import condition

DAMPING, _LEAST_DAMPING = 0.7, 0.3
_TOLERANCE, _MOST_SWEEPS = 0.02, 20
#: Parameters that move by steps like EM's creep up on their mode, and must be waited for.
_EM_TOLERANCE, _MOST_SWEEPS_BY_EM = 0.003, 80


def propagate(problem: Problem, alpha: Array | float, sites: Sites | None = None) -> Sites:
    """Sweep until the sites settle."""
    rule, count = problem.site_rule(), problem.count
    sites = sites or problem.start or rule.first()
    damping, before = DAMPING, np.zeros(sites.shift.size)
    by_em = problem.groups or (problem.family.inferred and rule.needs_damping)
    for _ in range(_MOST_SWEEPS_BY_EM if by_em else _MOST_SWEEPS):
        normal = condition(problem, alpha, sites)
        new = rule.updated(sites, *normal.marginals(problem))
        new = replace(new, group_sd=normal.next_group_sd())
        step = (count * (new.shift - sites.shift).T).ravel()
        # Many near-equal rows push the same way at once, overshoot, and swing back.
        if step @ before < -0.5 * before @ before < 0:
            damping = max(damping * 0.7, _LEAST_DAMPING)
        before = step
        has_settled = rule.relative_change(sites, new, count) <= _TOLERANCE
        has_settled &= not by_em or _largest_step(sites, new) <= _EM_TOLERANCE
        sites = sites.towards(new, damping if rule.needs_damping else 1.0)
        if has_settled:
            break
    return sites


def _largest_step(old: Sites, new: Sites) -> float:
    """In the log of any auxiliary parameter or group sd."""
    before, after = (
        np.r_[list(each.aux.values()), [] if each.group_sd is None else each.group_sd]
        for each in (old, new)
    )
    return float(np.abs(np.log(after / before)).max()) if len(before) == len(after) else np.inf


def log_evidence(problem: Problem, alpha: Array | float, sites: Sites) -> float:
    """The approximate log probability of the responses, the weights integrated out."""
    normal = condition(problem, alpha, sites)
    normalisers = problem.site_rule().log_normalisers(sites, *normal.marginals(problem))
    fixed = (problem.fixed_mean / problem.fixed_sd) ** 2
    return normal.log_mass - 0.5 * fixed.sum() + problem.count @ normalisers
