"""The precision that the shrunk weights share, by its evidence."""

from dataclasses import dataclass

import numpy as np

from .._families.sites import Sites
from .._model.problem import Problem
from .expectation_propagation import log_evidence, propagate

_MOST_STEPS = 20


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
