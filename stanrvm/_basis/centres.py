"""Selecting the centres: the training rows at which the kernel has a column."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from .._approximation.expectation_propagation import log_evidence, propagate
from .._kernel.learning import LearntKernel
from .._kernel.pivoting import Pivot, pivots_of
from .._model.training_set import TrainingSet
from .._support import limits
from .._support.arrays import Array
from .feature_block import FeatureBlock, kernel_for_centres

#: Bounds on the sampler's time: the most centres at first, and the most weights of a softmax.
_FIRST_CENTRES, _FIRST_WEIGHTS = 150, 600
#: However many classes there are, each may have this many centres.
_FEWEST_ALLOWED = 20
#: The same bounds once the basis has grown.
_MOST_CENTRES, _MOST_WEIGHTS = 600, 1_200
#: The centres are doubled if the log evidence gains this much: a Bayes factor of 150.
_WORTH_DOUBLING = 5.0
#: Selection stops when, over the last `_RUN` centres, the data give a column under this share
#: of its prior's precision. A column's gain on new rows goes as the square of that share.
_LEAST_INFORMED, _RUN = 0.25, 10


@dataclass(frozen=True)
class Centres:
    #: Their positions in the kernel's sample.
    rows: Array
    #: Whether more than are allowed would fit the rows clearly better.
    are_too_few: bool = False


def select_centres(learnt: LearntKernel, data: TrainingSet, size: int | None) -> Centres:
    """By pivoted Cholesky: `size` of them, or as many as the evidence asks for."""
    kernel = kernel_for_centres(learnt)
    z = kernel.embed(learnt.scaling(learnt.sample.rows.x))
    importance = learnt.importance * learnt.amplitude**2
    most = size or _allowed(data, _FIRST_CENTRES, _FIRST_WEIGHTS)
    pivots = pivots_of(kernel, z, importance, most)
    if size:
        return Centres(_rows(islice(pivots, size)))
    useful = _while_useful(pivots, importance)
    chosen = list(islice(useful, most))
    limit = min(_allowed(data, _MOST_CENTRES, _MOST_WEIGHTS), limits.BASIS_CELLS // len(data))
    while more := list(islice(useful, len(chosen))):
        gain = _log_evidence(learnt, chosen + more) - _log_evidence(learnt, chosen)
        if gain < _WORTH_DOUBLING:
            break
        if len(chosen + more) > limit:
            return Centres(_rows(chosen), are_too_few=True)
        chosen += more
    return Centres(_rows(chosen))


def _rows(pivots: Iterable[Pivot]) -> Array:
    return np.array([pivot.row for pivot in pivots], np.intp)


def _allowed(data: TrainingSet, centres: int, weights: int) -> int:
    """Outputs that are fitted one at a time need not share the weights."""
    if data.family.has_independent_outputs:
        weights = limits.WEIGHTS
    return min(centres, max(weights // data.family.outputs, _FEWEST_ALLOWED))


def _while_useful(pivots: Iterator[Pivot], importance: Array) -> Iterator[Pivot]:
    informed: list[float] = []
    for pivot in pivots:
        yield pivot
        informed.append(float(pivot.column**2 @ importance))
        if len(informed) >= _RUN and np.mean(informed[-_RUN:]) < _LEAST_INFORMED:
            return


def _log_evidence(learnt: LearntKernel, pivots: list[Pivot]) -> float:
    """Of the model with these centres and the explicit columns, summed over the outputs."""
    sample = learnt.sample
    columns = [learnt.amplitude * pivot.column for pivot in pivots]
    if features := FeatureBlock.explicit(learnt):
        columns.append(features.columns(sample.rows))
    x = np.column_stack(columns)
    x -= sample.share @ x
    problems = [each.with_columns(x) for each in sample.fixed_problem().separated()]
    return sum(
        log_evidence(problem, 1.0, propagate(problem, 1.0, sites))
        for problem, sites in zip(problems, learnt.sites, strict=True)
    )
