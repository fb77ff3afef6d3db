"""Parallel expectation propagation, at fixed prior precisions."""

from dataclasses import replace

import numpy as np

from .._families.sites import Sites
from .._model.problem import Problem
from .._support.arrays import Array
from .normal import Normal, condition

#: The share of each update that is taken. All sites move at once, so whole steps overshoot.
#: It is cut further, down to the least, whenever successive steps point in opposite directions.
DAMPING, _LEAST_DAMPING = 0.7, 0.3
#: A relative change in the sites that moves the posterior by far less than its own sd. It is
#: usually reached in under half of the sweeps that are allowed.
_TOLERANCE, _MOST_SWEEPS = 0.02, 20
#: Parameters that move by steps like EM's approach their mode slowly, so they need a tighter
#: tolerance, on the change in their logs, and more sweeps.
_EM_TOLERANCE, _MOST_SWEEPS_BY_EM = 0.003, 80


def sweep(
    problem: Problem,
    sites: Sites,
    normal: Normal,
    damping: float = DAMPING,
    marginals: tuple[Array, Array] | None = None,
) -> Sites:
    """Update every site once. `normal` is the posterior that the present sites give.

    Its `marginals` are for a caller that has them already.
    """
    rule = problem.site_rule()
    new = rule.updated(sites, *(marginals or normal.marginals(problem)))
    new = replace(new, group_sd=normal.next_group_sd())
    return sites.towards(new, damping if rule.needs_damping else 1.0)


def propagate(problem: Problem, alpha: Array | float, sites: Sites | None = None) -> Sites:
    """Sweep until the sites settle."""
    rule, count = problem.site_rule(), problem.count
    sites = sites or problem.start or rule.first()
    damping = DAMPING if rule.needs_damping else 1.0
    last_step = np.zeros(sites.shift.size)
    by_em = problem.groups or (problem.family.inferred and rule.needs_damping)
    for _ in range(_MOST_SWEEPS_BY_EM if by_em else _MOST_SWEEPS):
        old = sites
        sites = sweep(problem, old, condition(problem, alpha, old), damping)
        has_settled = rule.relative_change(old, sites, count) <= damping * _TOLERANCE
        if has_settled and (not by_em or _largest_step(old, sites) <= _EM_TOLERANCE):
            break
        step = (count * (sites.shift - old.shift).T).ravel() / damping
        # Many near-equal rows push the same way at once, overshoot, and swing back.
        if rule.needs_damping and step @ last_step < -0.5 * last_step @ last_step < 0:
            damping = max(damping * DAMPING, _LEAST_DAMPING)
        last_step = step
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
