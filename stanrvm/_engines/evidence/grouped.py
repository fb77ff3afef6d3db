"""Maximising the evidence when there are group terms.

Laplace's method at the joint mode of thousands of group effects is badly biased for classes.
So expectation propagation integrates them out, which leaves a normal likelihood in the weights.
The columns are chosen under that, and the two steps take turns.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..._approximation.expectation_propagation import log_evidence, propagate
from ..._approximation.normal import Integrated
from ..._families import registry
from ..._families.sites import Sites
from ..._model.problem import Problem
from ..._support.arrays import Array
from .run import Run

#: A guard against an endless loop. The rule below ends the turns first.
_MOST_TURNS = 20
#: They end when a turn raises the log evidence by less than this.
_WORTHWHILE = 0.1


@dataclass(frozen=True)
class Turn:
    """A choice of columns, with the problem on those alone and its sites."""

    run: Run
    problem: Problem
    alpha: Array
    sites: Sites
    log_evidence: float

    @property
    def objective(self) -> float:
        return self.log_evidence - self.problem.inclusion_cost * len(self.alpha)


def best_turn(problem: Problem, choose: Callable[[Problem], Run]) -> tuple[Turn, bool]:
    """With it, whether the turns came to an end."""
    fixed = replace(problem, phi=problem.phi[:, : problem.fixed])
    best = _turn(problem, choose, problem.start or propagate(fixed, np.empty(0)))
    for _ in range(_MOST_TURNS):
        before, turn = best, _turn(problem, choose, best.sites)
        best = max(before, turn, key=lambda each: each.objective)
        if turn.objective < before.objective + _WORTHWHILE:
            return best, True
    return best, False


def _turn(problem: Problem, choose: Callable[[Problem], Run], sites: Sites) -> Turn:
    run = choose(_normal_problem(problem, sites))
    order = np.argsort(run.model.active)
    chosen = replace(problem, phi=problem.phi[:, run.model.active[order]])
    alpha = run.model.precision[order][problem.fixed :]
    sites = propagate(chosen, alpha, sites)
    return Turn(run, chosen, alpha, sites, log_evidence(chosen, alpha, sites))


def _normal_problem(problem: Problem, sites: Sites) -> Problem:
    """A regression with noise of sd 1: a row for each of the problem's, and for each effect."""
    groups = Integrated(problem, sites)
    rows, effects = (
        np.sqrt(each) for each in (groups.precision.weight, groups.precision.prior)
    )
    target = sites.shift / sites.precision - groups.precision.groups.Z @ groups.centre
    y = np.r_[rows * target, effects * groups.centre]
    return replace(
        problem,
        phi=np.vstack([rows[:, None] * groups.phi, effects[:, None] * groups.slope]),
        y=y,
        offset=np.zeros(len(y)),
        count=np.ones(len(y)),
        family=registry.create(registry.FOR_NUMBERS, noise=1.0),
        groups=None,
        start=None,
        noise_ratio=None,
        noise=None,
    )
