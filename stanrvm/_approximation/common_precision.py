"""The precision that the shrunk weights share, by its evidence."""

from dataclasses import dataclass

import numpy as np

from .._families.sites import Sites
from .._model.problem import Problem
from .expectation_propagation import log_evidence, propagate

#: The walk stays within this many units of the prior's mean: a factor of 20,000 in a weight's
#: sd.
_MOST_STEPS = 20
#: A weak prior on the log precision of columns with unit row norm. It puts the function's sd
#: near 2.7 on the scale of the link, give or take a factor of 4.5.
LOG_ALPHA_MEAN, LOG_ALPHA_SD = -2.0, 3.0


@dataclass(frozen=True)
class CommonPrecision:
    """The most probable common log precision, and the evidence about it."""

    log_alpha: float
    sites: Sites
    #: The log evidence there, plus the log prior less its constant.
    score: float
    #: The log evidence's slope and minus its curvature, in the log precision.
    slope: float
    information: float


def maximise_evidence(problem: Problem, mean: float, sd: float) -> CommonPrecision:
    """Walk uphill in unit steps under a normal prior, then fit a parabola."""
    sites: dict[int, Sites] = {}
    evidence: dict[int, float] = {}

    def score(step: int) -> float:
        if step not in sites:
            alpha = np.exp(mean + step)
            start = sites.get(step - 1) or sites.get(step + 1)
            sites[step] = propagate(problem, alpha, start)
            evidence[step] = log_evidence(problem, alpha, sites[step])
        return evidence[step] - 0.5 * (step / sd) ** 2

    at = 0
    while (best := max((at, at - 1, at + 1), key=score)) != at and abs(best) < _MOST_STEPS:
        at = best
    slope = (evidence[at + 1] - evidence[at - 1]) / 2
    information = max(2 * evidence[at] - evidence[at + 1] - evidence[at - 1], 0.0)
    climb = slope - at / sd**2
    move = float(np.clip(climb / (information + sd**-2), -0.5, 0.5))
    log_alpha = mean + at + move
    return CommonPrecision(
        log_alpha,
        propagate(problem, np.exp(log_alpha), sites[at]),
        score(at) + climb * move / 2,
        slope - information * move,
        information,
    )


@dataclass(frozen=True)
class BestPrecision:
    """Over some independent problems: their mean log precision, total score, and own sites."""

    log_alpha: float
    score: float
    sites: list[Sites]


def at_best_precision(problems: list[Problem], mean: float = LOG_ALPHA_MEAN) -> BestPrecision:
    """Under the weak prior, about this mean."""
    best = [maximise_evidence(problem, mean, LOG_ALPHA_SD) for problem in problems]
    log_alpha = float(np.mean([each.log_alpha for each in best]))
    return BestPrecision(log_alpha, sum(each.score for each in best), [b.sites for b in best])
