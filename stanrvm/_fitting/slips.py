"""Which responses are slips: far from all the others, and not explained by their features.

Each has a term of its own, as in the mean-shift outlier model (Cook and Weisberg, 1982). So it
tells the other terms nothing, and the family is chosen for the rest, whose own tail still
counts in the mean. Heavy-tailed noise would discount that tail together with the slip.
"""

from dataclasses import replace

import numpy as np

from .._design.design import Design
from .._design.response import Numbers
from .._families.candidates import UNTRANSFORMED
from .._families.piles import piles
from .._kernel.latent import LEARNING_ROWS, learning_rows
from .._model.training_set import TrainingSet
from .._support.arrays import Array, weighted_quantiles
from .._support.outliers import are_slips
from .basis_choice import learn_basis_kernel
from .family_search import Likelihood
from .spec import Spec

#: A far response is explained if the other rows predict this share of its distance, which
#: halves its squared error, and predict no ordinary row to be as far.
_EXPLAINED = 0.3
#: Those with this share of the worst one's distance are judged with it. A nearer one waits,
#: since a kernel that is learnt beside a far worse slip sees nothing else.
_AS_FAR = 0.5


def may_have_slips(spec: Spec, design: Design) -> bool:
    """Whether the fit looks for them. A family that the user names takes every row as it is."""
    response = design.response
    is_chosen = isinstance(response, Numbers) and response.is_chosen
    return is_chosen and not (design.family.call or design.family.known) and spec.basis != "raw"


def with_slips(spec: Spec, design: Design) -> Design:
    design = replace(design, slips=())
    if not may_have_slips(spec, design):
        return design
    data = TrainingSet.of(design.fitted_rows, design.encoder.layout, UNTRANSFORMED.first)
    y, weight = data.rows.y, data.rows.weight
    data = data.take(np.flatnonzero(~np.isin(y, piles(y, weight))))
    values, is_far = data.rows.y - data.rows.offset, _are_far(data, design)
    is_slip = np.zeros(len(data), bool)
    while (is_far & ~is_slip).any():
        at = np.flatnonzero(~is_slip)
        if not len(worst := _worst_unexplained(spec, data.take(at), is_far[at])):
            break
        is_slip |= np.isin(values, worst)
    return replace(design, slips=tuple(np.unique(values[is_slip]).tolist()))


def _are_far(data: TrainingSet, design: Design) -> Array:
    """An offset that is written as a logarithm may be an exposure's, so there the rate must be
    far too."""
    rows = data.rows
    if not len(rows):
        return np.zeros(0, bool)
    is_far = are_slips(rows.y - rows.offset, rows.weight)
    if any(offset.has_logarithm for offset in design.encoder.offsets):
        is_far &= are_slips(rows.y * np.exp(rows.offset.min() - rows.offset), rows.weight)
    return is_far


def _worst_unexplained(spec: Spec, data: TrainingSet, is_far: Array) -> Array:
    """The farthest values, less their offsets, that a Gaussian's leave-one-out mean misses."""
    # Leave-one-out removes one observation, so a far row's copies would explain it.
    weight = np.where(is_far, np.minimum(data.rows.weight, 1), data.rows.weight)
    data = replace(data, rows=replace(data.rows, weight=weight))
    if len(data) > LEARNING_ROWS:
        at = np.union1d(learning_rows(data, LEARNING_ROWS), np.flatnonzero(is_far))
        data, is_far = data.take(at), is_far[at]
    likelihood, rows = Likelihood.of(UNTRANSFORMED.first, data), data.rows
    problem = learn_basis_kernel(spec, likelihood.data).whole_basis(None).problem
    mean = likelihood.ascent(problem.phi[:, problem.fixed :]).with_constant_noise().mean
    values = rows.y - rows.offset
    median = weighted_quantiles(values, rows.weight, 0.5)
    distance, predicted = values[is_far] - median, mean - rows.offset - median
    is_reached = predicted[is_far] / distance > _EXPLAINED
    # Two slips may lie near each other by chance, but then so do some ordinary rows.
    is_told_apart = np.abs(predicted[~is_far]).max() < _EXPLAINED * np.abs(distance)
    missed = np.where(is_reached & is_told_apart, 0, np.abs(distance))
    return values[is_far][missed > _AS_FAR * missed.max()]
