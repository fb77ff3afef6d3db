"""Refining the basis of a long table with a local kernel, if the evidence asks for one.

A smooth kernel on a few hundred centres leaves out detail that thousands of rows can show. The
local kernel's columns join the explicit ones, and their scale is fitted along with the noise.

Each column's scale follows the noise at its centre. Much of what a smooth fit takes for noise
is detail, and with one scale the noisy regions would have too little weight to get any.
"""

from dataclasses import replace

import numpy as np

from .._approximation.expectation_propagation import Approximation, propagate
from .._basis.building import JOINT_WIDENING, SelectedBasis
from .._basis.feature_block import FeatureBlock, whole_kernel
from .._kernel.default_kernel import DefaultKernel
from .._kernel.derived import LocalKernel
from .._kernel.local_learning import Residuals, learn_local_kernel
from .._model.blocks import Basis
from .._model.problem import Problem
from .._model.training_set import TrainingSet
from .._support import limits
from .._support.arrays import Array, row_chunks, row_norm
from .._support.subsampling import by_curvature
from .family_search import Likelihood
from .likelihood_fit import LikelihoodFit

#: The log Bayes factor that keeps the local kernel. It pays for the widths that were fitted.
_LEAST_EVIDENCE = 10.0
#: Residuals are winsorised at this many sds. A site that is nearly linear has a huge one.
_FURTHEST = 5.0
#: Fewer centres add nothing to the smooth kernel's, and more than a share of the rows are idle.
_FEWEST_CENTRES, _ROWS_A_CENTRE = 100, 3
#: With classes, it is the rows outside the commonest that can show any detail.
_CENTRES_A_RARE_ROW = 2


def refined(
    selected: SelectedBasis, likelihood: Likelihood, data: TrainingSet, most: int
) -> tuple[SelectedBasis, LikelihoodFit | None]:
    """The basis with up to `most` local centres; and a single output's fit, if it was made
    again.

    `data` are the rows that the basis takes.
    """
    problem, alpha = selected.problem, float(np.exp(selected.log_alpha))
    rare = len(data) - np.bincount(data.strata).max() or len(data)
    size = min(most, len(data) // _ROWS_A_CENTRE, _CENTRES_A_RARE_ROW * rare, _room(problem))
    may_add = size >= _FEWEST_CENTRES and isinstance(
        whole_kernel(selected.basis), DefaultKernel
    )
    if not (may_add or likelihood.fit):
        return selected, None
    parts = [problem]
    if problem.family.outputs > 1:
        # Under the softmax's wider prior, each class's fit would hide the detail from its
        # residuals.
        parts, alpha = problem.separated(), alpha * np.exp(JOINT_WIDENING)
    smooth = [propagate(part, alpha) for part in parts]
    if may_add and (found := _with_local_kernel(selected, smooth, likelihood, data, size)):
        return found
    if len(parts) > 1:
        return selected, None
    if likelihood.fit is None:
        return replace(selected, problem=replace(problem, start=smooth[0].sites)), None
    fit = likelihood.ascent_from(smooth[0], problem.phi).refined(likelihood.fit, is_alone=True)
    return replace(selected, problem=replace(problem, start=fit.sites)), fit


def _with_local_kernel(
    selected: SelectedBasis,
    smooth: list[Approximation],
    likelihood: Likelihood,
    data: TrainingSet,
    size: int,
) -> tuple[SelectedBasis, LikelihoodFit | None] | None:
    """None if it is no better than each output's `smooth` fit."""
    kernel, problem, scaling = (
        whole_kernel(selected.basis),
        selected.problem,
        selected.block.scaling,
    )
    assert isinstance(kernel, DefaultKernel)
    z, layout = scaling(data.rows.x), data.layout.take(scaling.columns)
    ratio = np.ones(len(z)) if problem.noise_ratio is None else problem.noise_ratio
    if (found := learn_local_kernel(z, layout, _residuals(smooth, ratio), size)) is None:
        return None
    local, sd = found
    phi, mean = _with_columns(problem.phi, local, z, data.share)
    columns = phi[:, -local.size :]
    columns *= (scale := ratio[local.nearest_rows(z)])
    multiple = sd * np.sqrt(data.share @ ratio**2) / row_norm(columns, data.share)
    columns *= multiple
    scale = scale * multiple
    fits, gain, log_alphas = [], 0.0, []
    for before in smooth:
        ascent = likelihood.ascent_from(before, phi)
        fits.append(ascent.refined(likelihood.fit, is_alone=len(smooth) == 1))
        gain += ascent.latest.log_evidence - before.log_evidence
        log_alphas.append(np.log(ascent.latest.alpha))
    if not gain > _LEAST_EVIDENCE:
        return None
    log_alpha = np.mean(log_alphas)
    columns *= (factor := np.exp((selected.log_alpha - log_alpha) / 2))
    whole = kernel.with_part(local, scale * np.exp(-log_alpha / 2))
    basis = _with_local_columns(selected, whole, mean, scale * factor)
    fit = fits[0] if len(smooth) == 1 else None
    problem = replace(problem, phi=phi, start=fit.sites if fit else None)
    # The kernel's uncertainty was that of a fit without these columns.
    return replace(selected, basis=basis, problem=problem, uncertainty=None), fit


def _room(problem: Problem) -> int:
    """The columns that can be added. Phi is held twice meanwhile."""
    rows, columns = problem.phi.shape
    return (
        min(
            limits.WEIGHTS_WITH_LOCAL // problem.family.outputs,
            limits.BASIS_CELLS // (2 * rows),
        )
        - columns
    )


def _residuals(outputs: list[Approximation], ratio: Array) -> Residuals:
    """The outputs' cavity residuals, each over its row's `ratio` of noise to a
    typical row's."""
    count, unit = outputs[0].problem.count[:, None], ratio[:, None]
    precision, shift, mean, variance = np.stack(
        [(found.sites.precision, found.sites.shift, *found.cavities) for found in outputs],
        axis=2,
    )
    variance = (variance + 1 / (precision * count)) / unit**2
    bound = _FURTHEST * np.sqrt(variance)
    values = np.clip((shift / precision - mean) / unit, -bound, bound)
    importance = [by_curvature(of_output, count[:, 0]) for of_output in (precision * unit**2).T]
    return Residuals(values, variance, np.column_stack(importance))


def _with_columns(
    phi: Array, local: LocalKernel, z: Array, share: Array
) -> tuple[Array, Array]:
    """Phi and then the local kernel's centred columns; and their means."""
    wider = np.empty((len(phi), phi.shape[1] + local.size))
    wider[:, : phi.shape[1]], columns = phi, wider[:, phi.shape[1] :]
    for rows in row_chunks(*columns.shape):
        columns[rows] = local(z[rows])
    columns -= (mean := share @ columns)
    return wider, mean


def _with_local_columns(
    selected: SelectedBasis, whole: DefaultKernel, mean: Array, scale: Array
) -> Basis:
    """The basis, with the last columns of `whole`, the local kernel's, made explicit."""
    none, size = np.empty(0), len(mean)
    old = FeatureBlock.of(selected.basis)
    blocks = [block for block in selected.basis.blocks if block is not old]
    old = old or FeatureBlock(selected.block.scaling, whole, np.arange(0), (), none, none)
    features = replace(
        old,
        kernel=whole,
        positions=np.r_[old.positions, len(whole.scales) - size + np.arange(size)],
        names=(*old.names, *(f"local{k + 1}" for k in range(size))),
        mean=np.r_[old.mean, mean],
        scales=np.r_[old.scales, scale],
    )
    return Basis((*blocks, features))
