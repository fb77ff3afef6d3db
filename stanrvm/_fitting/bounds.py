"""Which bounds a response has, where training chose its family.

A pile at an end is a bound, and so is the edge of a family's own support. Any other is a
hypothesis. It is kept only if the unbounded fit would have put so many training rows beyond it
that their absence is strong evidence.
"""

from dataclasses import replace

import numpy as np

from .._families.bounds import Bounds
from .._families.candidates import DEPARTURE_COST, support_of
from .._model.rows import Rows
from .._predictive.predictor import Predictor
from .._support.arrays import Array, are_whole

#: The ends of an amount, a share and a percentage, and of their negatives.
_NATURAL_RANGES = ((0, 1), (0, 100), (0, np.inf), (-1, 0), (-100, 0), (-np.inf, 0))
#: Rows and draws enough for the expected number of rows beyond a bound.
_ROWS, _DRAWS = 2_000, 100


def learn_bounds(predictor: Predictor, rows: Rows) -> Bounds:
    """Find the bounds, given a predictor that has none yet and its distinct training rows."""
    y, family = rows.y, predictor.family
    known = Bounds(*support_of(family), is_rounded=are_whole(y) and not family.is_discrete)
    holding = (ends for ends in _NATURAL_RANGES if ends[0] <= y.min() and y.max() <= ends[1])
    low, high = next(holding, (-np.inf, np.inf))
    unbounded = predictor.in_sample.thinned(_DRAWS)
    sample = rows.take(slice(None, None, step := 1 + len(rows) // _ROWS))

    def at_most(value: float) -> Array:
        return np.concatenate([g.cdf(value).mean(axis=1) for _, g in unbounded.chunks(sample)])

    def is_evident(inside: Array) -> bool:
        return -step * sample.weight @ np.log(np.maximum(inside, 1e-9)) > DEPARTURE_COST

    half = 0.5 if are_whole(y) else 0.0
    if low > known.low and is_evident(1 - at_most(np.nextafter(low - half, -np.inf))):
        known = replace(known, low=float(low))
    if high < known.high and is_evident(at_most(high + half)):
        known = replace(known, high=float(high))
    return known.with_margin_for(y)
