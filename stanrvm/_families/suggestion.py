"""The family that a response looks as if it should have."""

import numpy as np

from .._support.arrays import Array
from .categorical import Categorical
from .family import Family
from .gamma import Gamma
from .negative_binomial import NegativeBinomial
from .ordinal import Ordinal
from .poisson import Poisson

#: Rating scales seldom have more points.
_MOST_GRADES = 10
#: Whole numbers look like counts if their mean is within this many sds of 0.
_NEAR_ZERO = 3.0
#: With more distinct values than this and no zero, whole numbers are as good as amounts.
_MOST_COUNTS = 50
#: The usual mark of high skewness.
_SKEWED = 1.0
#: The variance of counts about their predictions, over their mean.
_OVERDISPERSED = 2.0


def suggestion(family: Family, y: Array, weight: Array, *, has_order: bool) -> str:
    """A sentence, or nothing. `has_order` is whether any classes came in an order."""
    if family.class_count > 2 and not family.is_ordered and has_order:
        return _sentence("grades", Ordinal, f"; {Categorical.name!r} ignores their order")
    if family.link != "identity":
        return ""
    values, mean = np.unique(y), np.average(y, weights=weight)
    sd = np.sqrt(np.average((y - mean) ** 2, weights=weight))
    is_skewed = np.average(((y - mean) / sd) ** 3, weights=weight) > _SKEWED
    is_whole = (values == np.round(values)).all()
    if is_whole and len(values) <= _MOST_GRADES and not (is_skewed and values[0] == 0):
        return _sentence("grades", Ordinal)
    is_few = values[0] == 0 or (values[0] > 0 and values[-1] <= _MOST_COUNTS)
    if is_whole and is_few and mean < _NEAR_ZERO * sd:
        return _sentence("counts", NegativeBinomial)
    return _sentence("a skewed positive amount", Gamma) if values[0] > 0 and is_skewed else ""


def of_overdispersion(family: Family, y: Array, weight: Array, predicted: Array) -> str:
    """A sentence, if counts stray far more from their held-out predictions than they should."""
    if not isinstance(family, Poisson):
        return ""
    if weight @ (y - predicted) ** 2 < _OVERDISPERSED * (weight @ predicted):
        return ""
    return _sentence("counts that vary more than a Poisson's", NegativeBinomial)


def _sentence(kind: str, family: type[Family], more: str = "") -> str:
    return f"The response looks like {kind}. Try family={family.name!r}{more}."
