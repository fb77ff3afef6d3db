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
from .normal import Normal, condition

#: Two classes that are confused with each other both move, so half a step is a whole one.
_DAMPING = 0.5
#: It has settled when a sweep changes the leave-one-out log density by this much a row.
_TOLERANCE, _MOST_SWEEPS = 3e-4, 30
#: The weights past which the joint posterior takes seconds: to search for the precision, and to
#: be found just once.
MOST_FOR_SEARCH, MOST_FOR_DRAWS = 250, 700


def applies(problem: Problem) -> bool:
    """Not where there are linear() terms, whose intervals must hold."""
    family = problem.family
    is_softmax = family.outputs > 1 and not family.has_independent_outputs
    return is_softmax and problem.fixed == family.outputs < problem.size


@dataclass(frozen=True)
class Factorised:
    #: As (row, class); each is a function of that class's own linear predictor.
    sites: Sites
    normals: list[Normal]
    #: The sum over the rows of the log probability of each one's class, with the row left out.
    leave_one_out: float
    #: As (row, class): the mean logits, and their mean and variance with the row left out.
    fitted: Array
    cavity: tuple[Array, Array]


def factorised(problem: Problem, alpha: float, sites: Sites | None = None) -> Factorised:
    classes, count = problem.family.outputs, problem.count
    parts = [
        replace(part, fixed_mean=problem.fixed_mean[k::classes])
        for k, part in enumerate(problem.separated())
    ]
    is_own = problem.y[:, None] == np.arange(classes)
    if sites is None:
        constant = np.broadcast_to(problem.fixed_mean[:classes], is_own.shape)
        sites = _matched(is_own, constant, np.zeros(is_own.shape))[0]
    history = [-np.inf] * 2
    for _ in range(_MOST_SWEEPS):

        def of_class(k: int, sites: Sites = sites) -> tuple[Normal, Array, Array]:
            normal = condition(parts[k], alpha, Sites(sites.precision[:, k], sites.shift[:, k]))
            return normal, *normal.marginals(parts[k])

        each = on_threads_if_large(of_class, classes, problem.phi.size * classes)
        mean, variance = np.array([own[1:] for own in each]).transpose(1, 2, 0)
        cavity = cavities(sites, mean, variance, count[:, None])
        new, logs = _matched(is_own, *cavity)
        history.append(float(count @ logs))
        if np.ptp(history[-3:]) < 2 * _TOLERANCE * count.sum():
            break
        sites = sites.towards(new, _DAMPING)
    return Factorised(sites, [own[0] for own in each], history[-1], mean, cavity)


def _matched(is_own: Array, mean: Array, variance: Array) -> tuple[Sites, Array]:
    """From the cavities: the sites, and each row's log probability of its class.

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


def best_log_alpha(problem: Problem, mean: float, sd: float) -> float:
    """By leave-one-out, under a normal prior. It walks in steps of 1, then fits a parabola."""
    found: dict[int, Factorised] = {}

    def score(step: int) -> float:
        if step not in found:
            near = found.get(step - 1) or found.get(step + 1)
            found[step] = factorised(problem, np.exp(mean + step), near.sites if near else None)
        return found[step].leave_one_out - 0.5 * (step / sd) ** 2

    at = 0
    while (best := max((at, at - 1, at + 1), key=score)) != at:
        at = best
    below, here, above = map(score, (at - 1, at, at + 1))
    return mean + at + (above - below) / (2 * (2 * here - above - below) + 1e-12)
