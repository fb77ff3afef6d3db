"""Parallel expectation propagation (EP), and the one loop that drives every form of it.

A sweep replaces each row's likelihood by a Gaussian site, given the posterior that all the
other sites imply. `drive` repeats sweeps until they settle, and reports whether they did.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from .._families.sites import Sites, cavities
from .._model.problem import Problem
from .._support.arrays import Array
from .normal import Normal, SiteLikelihood, condition

#: The share of each update that is taken. All sites move at once, so whole steps overshoot.
#: It is cut by this factor again whenever successive steps point in opposite directions.
DAMPING = 0.7
#: A relative change in the sites that moves the posterior by far less than its own sd.
_TOLERANCE = 0.02
#: Parameters that move by steps like EM's approach their mode slowly, so they need a tighter
#: tolerance, on the change in their logs.
_EM_TOLERANCE = 0.003


@dataclass(frozen=True)
class Effort:
    """How far `drive` goes before it gives up."""

    most_sweeps: int
    least_damping: float = 0.3


#: For a search, whose result only guides a choice. It usually settles in half of these sweeps.
SEARCH, _SEARCH_BY_EM = Effort(20), Effort(80)
#: For a posterior that is reported.
THOROUGH = Effort(500, 0.02)


@dataclass(frozen=True)
class Sweep:
    """What one sweep did."""

    has_settled: bool = False
    #: The whole, undamped step in the sites' shifts; empty if it is no guide to the damping.
    step: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def between(
        cls, old: Sites, new: Sites, count: Array, damping: float, has_settled: bool
    ) -> "Sweep":
        return cls(has_settled, (count * (new.shift - old.shift).T).ravel() / damping)


def drive(sweep: Callable[[float], Sweep], effort: Effort, damping: float = DAMPING) -> bool:
    """Call `sweep` with a damping until it settles. Returns whether it did."""
    last_step = None
    for _ in range(effort.most_sweeps):
        done = sweep(damping)
        if done.has_settled:
            return True
        # Many near-equal rows push the same way at once, overshoot, and swing back.
        if last_step is not None and done.step @ last_step < -0.5 * last_step @ last_step < 0:
            damping = max(damping * DAMPING, effort.least_damping)
        last_step = done.step
    return False


@dataclass(frozen=True, eq=False)
class Approximation:
    """The normal posterior that some sites give, at a precision `alpha` of the
    shrunk weights."""

    likelihood: SiteLikelihood
    alpha: Array | float
    #: Whether the sweeps that made the sites had settled.
    has_settled: bool = False

    @property
    def problem(self) -> Problem:
        return self.likelihood.problem

    @property
    def sites(self) -> Sites:
        return self.likelihood.sites

    @cached_property
    def normal(self) -> Normal:
        return self.likelihood.posterior(self.alpha)

    @cached_property
    def marginals(self) -> tuple[Array, Array]:
        """The posterior mean and variance of each site's argument."""
        return self.normal.marginals(self.problem)

    @cached_property
    def cavities(self) -> tuple[Array, Array]:
        """The mean and variance of each site's argument, with one observation of the row left
        out.
        """
        return cavities(self.sites, *self.marginals, self.problem.count)

    @cached_property
    def log_normalisers(self) -> Array:
        return self.problem.site_rule().log_normalisers(self.sites, *self.marginals)

    @cached_property
    def log_evidence(self) -> float:
        """The approximate log probability of the responses, the weights integrated out."""
        problem = self.problem
        of_prior = ((problem.fixed_mean / problem.fixed_sd) ** 2).sum() / 2
        return float(self.normal.log_mass - of_prior + problem.count @ self.log_normalisers)


def next_sites(
    problem: Problem,
    sites: Sites,
    normal: Normal,
    damping: float,
    marginals: tuple[Array, Array] | None = None,
) -> Sites:
    """Update every site once. `normal` is the posterior that the present sites give.

    Its `marginals` are for a caller that has them already.
    """
    rule = problem.site_rule()
    new = rule.updated(sites, *(marginals or normal.marginals(problem)))
    new = replace(new, group_sd=normal.next_group_sd())
    return sites.towards(new, damping if rule.needs_damping else 1.0)


def propagate(
    problem: Problem,
    alpha: Array | float,
    start: Sites | None = None,
    effort: Effort | None = None,
) -> Approximation:
    """Run EP at fixed precisions; by default with the effort of a search."""
    rule, count = problem.site_rule(), problem.count
    sites = start or problem.start or rule.first()
    by_em = problem.groups or (problem.family.inferred and rule.needs_damping)

    def sweep(damping: float) -> Sweep:
        nonlocal sites
        old, taken = sites, damping if rule.needs_damping else 1.0
        sites = next_sites(problem, old, condition(problem, alpha, old), damping)
        has_settled = rule.relative_change(old, sites, count) <= taken * _TOLERANCE
        has_settled &= not by_em or _largest_step(old, sites) <= _EM_TOLERANCE
        return Sweep.between(old, sites, count, taken, has_settled)

    has_settled = drive(sweep, effort or (_SEARCH_BY_EM if by_em else SEARCH))
    return Approximation(SiteLikelihood(problem, sites), alpha, has_settled)


def _largest_step(old: Sites, new: Sites) -> float:
    """The largest change in the log of any auxiliary parameter or group sd."""
    before, after = (
        np.r_[list(sites.aux.values()), [] if sites.group_sd is None else sites.group_sd]
        for sites in (old, new)
    )
    if len(before) != len(after):
        return np.inf
    return float(np.abs(np.log(after / before)).max())
