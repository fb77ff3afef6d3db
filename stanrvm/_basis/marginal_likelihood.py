"""Scoring a basis by its log evidence, and choosing a width or a precision by that."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist

from .._approximation.common_precision import maximise_evidence
from .._approximation.expectation_propagation import log_evidence, propagate
from .._support.arrays import Array
from .columns import Choice
from .fitted_kernel import UserKernel

#: Candidate widths, as multiples of the median distance between rows.
_WIDTHS = (0.125, 0.25, 0.4, 0.65, 1.0, 1.5)
#: The weak prior on the log precision of a weight whose column has unit norm.
LOG_ALPHA_MEAN, _LOG_ALPHA_SD = -2.0, 3.0

#: From a kernel to its log evidence and its basis.
Attempt = Callable[[UserKernel], tuple[float, Choice]]


def best_width(given: UserKernel, z: Array, attempt: Attempt) -> Choice:
    """The attempt with most evidence, over the kernel's open widths if it has any."""
    if not given.kernel._is_open():
        return attempt(given)[1]
    distances = pdist(z[:: 1 + len(z) // 500])
    positive = distances[distances > 0]
    median = float(np.median(positive)) if len(positive) else 1.0
    kernels = (given.kernel._with_width(median * k) for k in _WIDTHS)
    attempts = (attempt(replace(given, kernel=k, by_evidence=True)) for k in kernels)
    return max(attempts, key=lambda scored: scored[0])[1]


def at_best_precision(choice: Choice, shift: float = 0.0) -> tuple[float, Choice]:
    """The log evidence at the best common precision, that precision's prior included."""
    parts = choice.problem.independent_parts()
    best = [maximise_evidence(part, LOG_ALPHA_MEAN + shift, _LOG_ALPHA_SD) for part in parts]
    problem = (
        replace(choice.problem, start=best[0].sites) if len(parts) == 1 else choice.problem
    )
    log_alpha = float(np.mean([each.log_alpha for each in best]))
    return sum(each.score for each in best), replace(
        choice, problem=problem, log_alpha=log_alpha
    )


def log_evidence_of(choice: Choice) -> float:
    alpha = np.exp(choice.log_alpha)
    parts = (
        [choice.problem] if choice.problem.family.outputs == 1 else choice.problem.separated()
    )
    return sum(log_evidence(part, alpha, propagate(part, alpha)) for part in parts)
