"""The paper's own basis: Phi = [1, K], with a column for every row, on unscaled features."""

from dataclasses import replace

import numpy as np

from .._approximation.common_precision import LOG_ALPHA_MEAN, mean_precision
from .._kernel.fitted_kernel import UserKernel
from .._kernel.scaling import Scaling
from .._kernel.user_learning import candidate_widths, wants_each_width
from .._model.blocks import Basis, Intercept
from .._model.layout import FeatureLayout
from .._model.rows import Rows
from .._model.training_set import TrainingSet
from .._support import limits
from .._support.arrays import row_norm
from .._support.errors import RVMValueError
from ..kernels import RBF, Kernel
from .building import SelectedBasis
from .kernel_block import KernelBlock


def raw_basis(
    rows: Rows, data: TrainingSet, given: Kernel | None, *, to_prune: bool
) -> SelectedBasis:
    """Build the paper's basis.

    `rows` are the user's own, copies included. An open width is chosen by the evidence.
    """
    kernel = (given or RBF())._bound(data.layout)
    _check(data.layout, kernel)
    width = rows.x.shape[1]

    def scored(candidate: UserKernel) -> tuple[float, SelectedBasis]:
        block = KernelBlock.plain(Scaling.none(width), candidate, rows.x, np.arange(len(rows)))
        basis = Basis((Intercept(), block))
        problem = basis.problem(data.rows, data.family)
        if to_prune and not kernel._is_open():
            return 0.0, SelectedBasis(basis, problem)
        mean = LOG_ALPHA_MEAN + 2 * np.log(row_norm(problem.phi, data.share))
        best = mean_precision(problem.independent_parts(), mean)
        start = best.sites[0] if len(best.sites) == 1 else None
        return best.score, SelectedBasis(basis, replace(problem, start=start), best.log_alpha)

    widths = candidate_widths(UserKernel(kernel, np.ones(width, bool)), data.rows.x)
    return max(map(scored, widths), key=lambda pair: pair[0])[1]


def _check(layout: FeatureLayout, kernel: Kernel) -> None:
    if layout.has_terms_outside_kernel:
        raise RVMValueError(
            "basis='raw' is the paper's own model, which has no linear() term, group term or "
            "formula for the noise. Use basis='auto'."
        )
    if layout.pooled.any():
        raise RVMValueError(
            f"{layout.names[layout.pooled.argmax()]!r} has over {limits.LEVELS} levels, which "
            "basis='raw' cannot take. Use basis='auto', or group its rare levels."
        )
    if any(map(wants_each_width, kernel._leaves())):
        raise RVMValueError(
            "basis='raw' cannot learn a width for each feature. Give the widths, or use "
            "basis='auto'."
        )
