"""Building Phi from a kernel and its centres."""

from dataclasses import dataclass, replace

import numpy as np

from .._approximation import factorised_softmax
from .._approximation.common_precision import (
    LOG_ALPHA_MEAN,
    best_precision,
    by_leave_one_out,
    mean_precision,
)
from .._kernel.default_kernel import DefaultKernel
from .._kernel.learning import LearntKernel
from .._kernel.uncertainty import KernelUncertainty
from .._model.blocks import Basis
from .._model.problem import Problem
from .._model.training_set import TrainingSet
from .._support.arrays import Array, row_chunks, row_norm
from .feature_block import FeatureBlock, kernel_for_centres
from .kernel_block import KernelBlock

#: Independent classes overstate the variance of each margin, so their leave-one-out favours a
#: prior that is too narrow for the joint posterior. With twice that sd, EP predicts as NUTS
#: does on the tables of many classes, to within 2%.
JOINT_WIDENING = np.log(4)


@dataclass(frozen=True)
class SelectedBasis:
    """A basis, its problem, and the common log precision that the evidence favours."""

    basis: Basis
    problem: Problem
    log_alpha: float = 0.0
    #: Of the default kernel.
    uncertainty: KernelUncertainty | None = None
    additive_alone: DefaultKernel | None = None

    @property
    def block(self) -> KernelBlock:
        return KernelBlock.of(self.basis)


def basis_without_kernel(data: TrainingSet) -> SelectedBasis:
    """Build the basis for a model whose terms are all linear() or group terms."""
    basis = Basis((*data.fixed_blocks(), KernelBlock.empty()))
    return SelectedBasis(basis, basis.problem(data.rows, data.family))


def build_basis(learnt: LearntKernel, centres: Array, data: TrainingSet) -> SelectedBasis:
    """The fixed blocks, the kernel's columns decorrelated, and then any explicit columns.

    `centres` are positions in the kernel's sample.

    All but the fixed ones are centred, and scaled together to unit row norm. Independent
    weights on them give the function the kernel's own covariance.
    """
    plain = KernelBlock.at(
        learnt.scaling, kernel_for_centres(learnt), learnt.sample.take(centres)
    )
    features = FeatureBlock.explicit(learnt)
    basis = Basis((*data.fixed_blocks(), plain, *filter(None, [features])))
    problem = basis.problem(data.rows, data.family)

    # Phi may be most of the memory in use, so it is changed in place.
    shrunk = problem.phi[:, basis.span(plain.name).start :]
    mean = data.share @ shrunk
    shrunk -= mean
    of_kernel = shrunk[:, : plain.size]
    mixing = _decorrelation(plain, of_kernel, data.share)
    for rows in row_chunks(*shrunk.shape):
        of_kernel[rows] = of_kernel[rows] @ mixing
    norm = row_norm(shrunk, data.share)
    shrunk /= norm

    basis = basis.replacing(replace(plain, mean=mean[: plain.size], mixing=mixing / norm))
    if features:
        feature_mean = mean[plain.size :] / features.scales
        basis = basis.replacing(
            replace(features, mean=feature_mean, scales=features.scales / norm)
        )
    problem, log_alpha = _with_precision(replace(problem, kernel_dof=learnt.dof), learnt, norm)
    return SelectedBasis(basis, problem, log_alpha, learnt.uncertainty, learnt.additive_alone)


def _decorrelation(block: KernelBlock, columns: Array, share: Array) -> Array:
    """K(centres, centres)^(-1/2). The symmetric root keeps each column closest to its centre's.

    A kernel that may be indefinite has no such root. The square root of its centred `columns`'
    own covariance stands in for K. Eigenvalues that are only rounding error are raised.
    """
    if block.kernel.is_definite:
        values, axes = np.linalg.eigh(block.kernel(block.centres, block.centres))
    else:
        chunks = row_chunks(*columns.shape)
        squares, axes = np.linalg.eigh(
            sum((columns[c].T * share[c]) @ columns[c] for c in chunks)
        )
        values = np.sqrt(np.maximum(squares, 1e-14 * squares.max()))
    return axes / np.sqrt(np.maximum(values, 1e-10 * values.max() + 1e-300)) @ axes.T


def _with_precision(
    problem: Problem, learnt: LearntKernel, norm: float
) -> tuple[Problem, float]:
    """The problem with any sites to start from, and its common log precision.

    The default kernel holds its own scale, unless that was learnt for each class against the
    rest.
    """
    if isinstance(learnt.kernel, DefaultKernel) and problem.family.outputs == 1:
        is_whole = len(learnt.sample) == len(problem.y)
        return replace(problem, start=learnt.sites[0] if is_whole else None), -2 * np.log(norm)
    if (
        factorised_softmax.applies(problem)
        and problem.size > factorised_softmax.MOST_FOR_SEARCH
    ):
        start = (
            -2 * np.log(norm) if isinstance(learnt.kernel, DefaultKernel) else LOG_ALPHA_MEAN
        )
        found = best_precision(by_leave_one_out(problem), start)
        problem = replace(problem, factorised_start=found.nearest_sites)
        is_joint = problem.size <= factorised_softmax.MOST_FOR_DRAWS
        return problem, found.log_alpha - JOINT_WIDENING * is_joint
    best = mean_precision(problem.independent_parts())
    return replace(
        problem, start=best.sites[0] if len(best.sites) == 1 else None
    ), best.log_alpha
