"""Expectation propagation for a softmax, with each class's weights taken as independent.

The joint posterior costs the cube of the classes, and this only their number. It predicts about
as well (Riihimaki, Jylanki and Vehtari, 2013), but it understates the uncertainty in a weight.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._families.logistic import LARGEST_CURVATURE, log_expected_sigmoid
from .._families.sites import Sites, cavities
from .._model.problem import Problem
from .._support.arrays import Array
from .._support.parallel import on_threads_if_large
from .expectation_propagation import Effort, Sweep, drive
from .normal import Normal, condition

#: Two classes that are confused with each other both move, so half a step is a whole one.
_DAMPING = 0.5
#: It has settled when a whole step would change the leave-one-out log density by this much a
#: row.
_TOLERANCE = 6e-4
_SEARCH = Effort(29)
#: The weights past which the joint posterior takes seconds: to search for the precision, and to
#: be found just once.
MOST_FOR_SEARCH, MOST_FOR_DRAWS = 250, 1_000


def applies(problem: Problem) -> bool:
    """Whether a problem may be factorised.

    It may not with linear() terms, whose intervals must hold.
    """
    family = problem.family
    is_softmax = family.outputs > 1 and not family.has_independent_outputs
    return is_softmax and problem.fixed == family.outputs < problem.size


@dataclass(frozen=True)
class Factorised:
    """Each class's normal posterior, given some sites."""

    #: As (row, class); each is a function of that class's linear predictor alone.
    sites: Sites
    normals: list[Normal]
    #: As (row, class): the mean logits, and their mean and variance with the row left out.
    fitted: Array
    cavity: tuple[Array, Array]
    #: The sites that match those cavities.
    matched: Sites
    #: The sum over the rows of the log probability of each one's class, with the row left out.
    leave_one_out: float
    has_settled: bool = False


def factorised(
    problem: Problem, alpha: float, start: Sites | None = None, effort: Effort | None = None
) -> Factorised:
    """Run EP at a fixed precision of the shrunk weights; by default with the effort of a
    search.
    """
    classes, count = problem.family.outputs, problem.count
    parts = [
        replace(part, fixed_mean=problem.fixed_mean[k::classes])
        for k, part in enumerate(problem.separated())
    ]
    is_own = problem.y[:, None] == np.arange(classes)

    def given(sites: Sites) -> Factorised:
        def of_class(k: int) -> tuple[Normal, tuple[Array, Array]]:
            normal = condition(parts[k], alpha, Sites(sites.precision[:, k], sites.shift[:, k]))
            return normal, normal.marginals(parts[k])

        by_class = on_threads_if_large(of_class, classes, problem.phi.size * classes)
        normals, marginals = zip(*by_class, strict=True)
        mean, variance = np.array(marginals).transpose(1, 2, 0)
        cavity = cavities(sites, mean, variance, count[:, None])
        matched, logs = _matched(is_own, *cavity)
        return Factorised(sites, list(normals), mean, cavity, matched, float(count @ logs))

    if (start := start or problem.factorised_start) is None:
        constant = np.broadcast_to(problem.fixed_mean[:classes], is_own.shape)
        start = _matched(is_own, constant, np.zeros(is_own.shape))[0]
    latest = given(start)
    scores = [-np.inf, latest.leave_one_out]

    def sweep(damping: float) -> Sweep:
        nonlocal latest
        old = latest.sites
        latest = given(old.towards(latest.matched, damping))
        scores.append(latest.leave_one_out)
        has_settled = np.ptp(scores[-3:]) < 2 * damping * _TOLERANCE * count.sum()
        return Sweep.between(old, latest.sites, count, damping, has_settled)

    has_settled = drive(sweep, effort or _SEARCH, _DAMPING)
    return replace(latest, has_settled=has_settled)


def _matched(is_own: Array, mean: Array, variance: Array) -> tuple[Sites, Array]:
    """Match the sites to their cavities; also give each row's log probability of its class.

    That is -log(1 + the sum of the expected odds of each other class against its own).
    """
    margins = mean[is_own][:, None] - mean, variance[is_own][:, None] + variance
    logs, score, curvature = log_expected_sigmoid(*margins)
    inverse = np.where(is_own, 0, np.exp(-logs))
    total = 1 + np.where(is_own, 0, inverse - 1).sum(axis=1, keepdims=True)
    first, second = score * inverse / total, (score**2 + curvature) * inverse / total
    first, second = (np.where(is_own, v.sum(axis=1, keepdims=True), v) for v in (first, second))
    curvature = np.maximum(second - first**2, 0)
    precision = curvature / np.maximum(1 - curvature * variance, 1e-3)
    precision = np.clip(precision, 1e-10, LARGEST_CURVATURE)
    shift = np.where(is_own, first, -first) * (1 + precision * variance) + mean * precision
    return Sites(precision, shift), -np.log(total[:, 0])
