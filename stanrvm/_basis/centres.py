"""Selecting the centres: the training rows at which the kernel has a column."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
from scipy.linalg import solve_triangular

from .._approximation.expectation_propagation import propagate
from .._approximation.normal import condition
from .._kernel.default_kernel import DefaultKernel
from .._kernel.latent import LEARNING_ROWS
from .._kernel.learning import LearntKernel
from .._kernel.pivoting import Pivot, pivots_of
from .._model.problem import Problem
from .._model.training_set import TrainingSet
from .._support import limits
from .._support.arrays import Array
from .feature_block import FeatureBlock, kernel_for_centres

#: Bounds on the sampler's time: the most centres at first, and the most weights of a softmax.
_FIRST_CENTRES, _FIRST_WEIGHTS = 150, 700
#: However many classes there are, each may have this many centres.
_FEWEST_ALLOWED = 20
#: The same bounds once the basis has grown.
_MOST_CENTRES, _MOST_WEIGHTS = 600, 700
#: On thousands of rows a local kernel takes the detail for less.
_MOST_BESIDE_LOCAL = 300
#: The centres are doubled if the log evidence gains this much: a Bayes factor of 150.
_WORTH_DOUBLING = 5.0
#: Selection stops when, over the last `_RUN` centres, the data give a column under this share
#: of its prior's precision. A column's gain on new rows goes as the square of that share.
_LEAST_INFORMED, _RUN = 0.25, 10
#: Of those centres, the last go if they add less than this to the log evidence, unless the data
#: give them the second share. On the two-class suites that moves the log-loss by under 0.5%.
_NO_EVIDENCE, _WELL_INFORMED = 0.2, 0.4
#: A basis with no more cells costs the sampler next to nothing, and is left whole.
_FREE_CELLS = 15_000


def select_centres(
    learnt: LearntKernel, data: TrainingSet, size: int | None, *, may_grow: bool = True
) -> Array:
    """Select `size` centres by pivoted Cholesky, or as many as the evidence asks for.

    Returns their positions in the kernel's sample. A pilot basis need not grow.
    """
    kernel = kernel_for_centres(learnt)
    z = kernel.embed(learnt.scaling(learnt.sample.rows.x))
    importance = learnt.importance * learnt.amplitude**2
    most = size or _allowed(data, _FIRST_CENTRES, _FIRST_WEIGHTS)
    pivots = pivots_of(kernel, z, importance, most)
    if size:
        return _rows(islice(pivots, size))
    useful = _while_useful(pivots, importance)
    chosen = list(islice(useful, most))
    may_be_local = len(data) > LEARNING_ROWS and isinstance(kernel, DefaultKernel)
    grown = _MOST_BESIDE_LOCAL if may_be_local else _MOST_CENTRES
    limit = min(_allowed(data, grown, _MOST_WEIGHTS), limits.BASIS_CELLS // len(data))
    before = None
    while may_grow and (
        more := list(islice(useful, np.clip(limit - len(chosen), 0, len(chosen))))
    ):
        before = _log_evidence(learnt, chosen) if before is None else before
        if (after := _log_evidence(learnt, chosen + more)) < before + _WORTH_DOUBLING:
            break
        chosen, before = chosen + more, after
    return _rows(_without_idle_tail(learnt, chosen))


def _without_idle_tail(learnt: LearntKernel, pivots: list[Pivot]) -> list[Pivot]:
    """Drop the trailing centres that add under 0.2 to the log evidence and are little informed.

    A confounder's columns may look idle beside a linear() or group term, so there all stay.
    """
    cells = len(pivots) * len(learnt.sample) * len(learnt.sites)
    if (
        len(pivots) <= _FEWEST_ALLOWED
        or cells <= _FREE_CELLS
        or learnt.sample.layout.has_terms_outside_kernel
    ):
        return pivots
    gains = np.zeros(len(pivots))
    for problem, sites in zip(_problems(learnt, pivots), learnt.sites, strict=True):
        # A Cholesky factor has the evidence of every leading set of columns.
        normal = condition(problem, 1.0, sites)
        whitened = solve_triangular(normal.root, normal.mean, lower=True, trans="T")
        gains += (whitened**2 / 2 + np.log(np.diag(normal.root)))[-len(pivots) :]
    evidence = np.cumsum(gains)
    needed = 1 + int(np.argmax(evidence >= evidence.max() - _NO_EVIDENCE))
    # A centre may serve only the boundary between two classes, however many there are.
    importance = learnt.importance * learnt.amplitude**2 / min(len(learnt.sites), 2)
    informed = sum(pivot.column**2 @ importance > _WELL_INFORMED for pivot in pivots)
    return pivots[: max(needed, informed, _FEWEST_ALLOWED)]


def _rows(pivots: Iterable[Pivot]) -> Array:
    return np.array([pivot.row for pivot in pivots], np.intp)


def _allowed(data: TrainingSet, centres: int, weights: int) -> int:
    """Outputs that are fitted one at a time, as very many are, need not share the weights."""
    if data.family.has_independent_outputs or data.family.outputs > limits.SAMPLED_CLASSES:
        weights = limits.WEIGHTS
    return min(centres, max(weights // data.family.outputs, _FEWEST_ALLOWED))


def _while_useful(pivots: Iterator[Pivot], importance: Array) -> Iterator[Pivot]:
    informed: list[float] = []
    for pivot in pivots:
        yield pivot
        informed.append(float(pivot.column**2 @ importance))
        if len(informed) >= _RUN and np.mean(informed[-_RUN:]) < _LEAST_INFORMED:
            return


def _problems(learnt: LearntKernel, pivots: list[Pivot]) -> list[Problem]:
    """A problem for each output alone, with the explicit columns and then those of these
    centres.
    """
    sample = learnt.sample
    columns = [learnt.amplitude * pivot.column for pivot in pivots]
    if features := FeatureBlock.explicit(learnt):
        columns.insert(0, features.columns(sample.rows))
    x = np.column_stack(columns)
    x -= sample.share @ x
    return [problem.with_columns(x) for problem in sample.fixed_problem().separated()]


def _log_evidence(learnt: LearntKernel, pivots: list[Pivot]) -> float:
    """The log evidence with these centres, summed over the outputs.

    EP is run again: sites that were made for a coarser fit hide most of a classifier's gain.
    """
    problems = _problems(learnt, pivots)
    return sum(
        propagate(problem, 1.0, sites).log_evidence
        for problem, sites in zip(problems, learnt.sites, strict=True)
    )
