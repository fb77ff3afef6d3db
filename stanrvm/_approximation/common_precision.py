"""The precision that the shrunk weights share. `best_precision` is the one search for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from .._families.sites import Sites
from .._model.problem import Problem
from .expectation_propagation import propagate
from .factorised_softmax import factorised
from .normal import SiteLikelihood

#: The walk stays within this many units of its start: a factor of 20,000 in a weight's sd.
_MOST_STEPS = 20
#: A weak prior on the log precision of columns with unit row norm. It puts the function's sd
#: near 2.7 on the scale of the link, give or take a factor of 4.5.
LOG_ALPHA_MEAN, LOG_ALPHA_SD = -2.0, 3.0

#: From a log precision, and sites to start from if there are any, to its score and its sites.
Scorer = Callable[[float, Sites | None], tuple[float, Sites]]


@dataclass(frozen=True)
class CommonPrecision:
    """The most probable common log precision, and the evidence about it."""

    log_alpha: float
    #: The score there, plus the log prior less its constant.
    score: float
    #: The score's slope and minus its curvature, in the log precision.
    slope: float
    information: float
    #: The sites at the nearest precision that was tried.
    nearest_sites: Sites

    def sites_for(self, problem: Problem) -> Sites:
        return propagate(problem, np.exp(self.log_alpha), self.nearest_sites).sites


def best_precision(
    scorer: Scorer,
    mean: float = LOG_ALPHA_MEAN,
    sd: float = LOG_ALPHA_SD,
    start: float | None = None,
) -> CommonPrecision:
    """Maximise a score plus a normal log prior: walk uphill in unit steps, then fit
    a parabola."""
    origin = mean if start is None else start
    sites: dict[int, Sites] = {}

    @cache
    def score(step: int) -> float:
        value, sites[step] = scorer(origin + step, sites.get(step - 1) or sites.get(step + 1))
        return value

    def log_posterior(step: int) -> float:
        return score(step) - 0.5 * ((origin - mean + step) / sd) ** 2

    at = 0
    while (best := max((at, at - 1, at + 1), key=log_posterior)) != at:
        if abs(best) == _MOST_STEPS:
            break
        at = best
    slope = (score(at + 1) - score(at - 1)) / 2
    information = max(2 * score(at) - score(at + 1) - score(at - 1), 0.0)
    climb = slope - (origin - mean + at) / sd**2
    move = float(np.clip(climb / (information + sd**-2), -0.5, 0.5))
    return CommonPrecision(
        origin + at + move,
        log_posterior(at) + climb * move / 2,
        slope - information * move,
        information,
        sites[at],
    )


def by_evidence(problem: Problem) -> Scorer:
    """Score a precision by the log evidence, with EP run afresh for it."""

    def scorer(log_alpha: float, start: Sites | None) -> tuple[float, Sites]:
        found = propagate(problem, np.exp(log_alpha), start)
        return found.log_evidence, found.sites

    return scorer


def by_evidence_given_sites(likelihood: SiteLikelihood) -> Scorer:
    """Score a precision by the log evidence with the sites held fixed, as between
    two sweeps."""
    return lambda log_alpha, _: (likelihood.log_mass(np.exp(log_alpha)), likelihood.sites)


def by_leave_one_out(problem: Problem) -> Scorer:
    """Score a precision by leave-one-out, for a factorised softmax, which has no evidence."""

    def scorer(log_alpha: float, start: Sites | None) -> tuple[float, Sites]:
        found = factorised(problem, np.exp(log_alpha), start)
        return found.leave_one_out, found.sites

    return scorer


@dataclass(frozen=True)
class MeanPrecision:
    """Some independent problems' mean log precision, their total score, and each
    one's sites."""

    log_alpha: float
    score: float
    sites: list[Sites]


def mean_precision(problems: list[Problem], mean: float = LOG_ALPHA_MEAN) -> MeanPrecision:
    """Find each problem's best precision under the weak prior about `mean`, and pool them."""
    peaks = [best_precision(by_evidence(problem), mean) for problem in problems]
    return MeanPrecision(
        float(np.mean([peak.log_alpha for peak in peaks])),
        sum(peak.score for peak in peaks),
        [peak.sites_for(problem) for peak, problem in zip(peaks, problems, strict=True)],
    )
