"""Choosing the basis from the training rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._families.family import Family
from .._model.blocks import Basis, Intercept
from .._model.layout import Layout
from .._model.rows import Rows
from .._support import limits
from .._support.arguments import one_of, whole
from .._support.errors import RVMValueError
from .._support.wording import listed
from ..kernels import RBF, Kernel
from .columns import Choice, row_norm, with_fixed_blocks
from .feature_block import FeatureBlock
from .fitted_kernel import UserKernel
from .hyperparameters import rbf_relevances
from .kernel_block import KernelBlock
from .marginal_likelihood import at_best_precision, best_width
from .pooling import Pooling
from .scaling import Scaling, varies
from .selection import CentreSelector, Relevance

#: A numeric response shows a straight line so exactly that asinh would spoil it. There, only
#: a feature with a value this many mean deviations from its median is transformed.
_LONG_TAIL = 7.0


def check_size(basis: Any) -> int | str:
    """The `basis` argument: 'auto', 'raw' or a number of centres."""
    if isinstance(basis, str):
        return one_of("basis, unless it is a number,", basis, ("auto", "raw"))
    return whole("basis", basis, 1, limits.CENTRES)


def choose(
    rows: Rows,
    layout: Layout,
    family: Family,
    kernel: Kernel | None,
    size: int | str,
    *,
    to_prune: bool = False,
    relevance: Relevance | None = None,
) -> Choice:
    """The basis for these training rows. `size` is as `check_size` gives it.

    `to_prune` asks for columns that an engine can leave out one by one.
    """
    _check_variation(rows, layout)
    _check_size(len(rows), size, 1 if to_prune else family.outputs)
    distinct, first = rows.merged(layout)
    if size == "raw":
        _check_raw(layout)
        return _raw(rows, distinct, family, (kernel or RBF())._bound(layout), to_prune)
    pooling = None
    if layout.pooled.any():
        pooling, distinct = _pooled(distinct, layout, family)
    choice = _chosen(distinct, layout, family, kernel, size, to_prune, relevance)
    basis = choice.basis.replacing(
        replace(choice.block, positions=first[choice.block.positions])
    )
    if pooling is None:
        return replace(choice, basis=basis)
    scaling = replace(choice.block.scaling, pooling=pooling)
    for block in (KernelBlock.of(basis), FeatureBlock.of(basis)):
        basis = basis.replacing(replace(block, scaling=scaling)) if block else basis
    uncertainty = choice.uncertainty and replace(choice.uncertainty, scaling=scaling)
    return replace(choice, basis=basis, uncertainty=uncertainty)


def _chosen(
    distinct: Rows,
    layout: Layout,
    family: Family,
    kernel: Kernel | None,
    size: int | str,
    to_prune: bool,
    relevance: Relevance | None,
) -> Choice:
    own, tails = layout.of_kernel, 0.0 if family.has_classes else _LONG_TAIL
    scaling = Scaling.learn(distinct, own, bend_past=tails if kernel is None else np.inf)
    if not len(scaling.columns):
        basis = with_fixed_blocks(KernelBlock.empty(), distinct, family, layout)
        return Choice(basis, basis.problem(distinct, family), 0.0)
    selector = CentreSelector(
        distinct, family, layout, scaling, size if isinstance(size, int) else None
    )
    given = None if kernel is None else _user_kernel(kernel._bound(own), selector, own)
    if to_prune:
        return selector.candidates(given)
    if given is None:
        return selector.for_default_kernel(relevance or Relevance())
    return selector.for_user_kernel(given)


def _pooled(distinct: Rows, layout: Layout, family: Family) -> tuple[Pooling, Rows]:
    """With it, the rows with each code replaced by its level's left-out effect."""
    others = replace(distinct, x=np.where(layout.pooled, 0, distinct.x))
    choice = _chosen(others, layout, family, None, "auto", False, None)
    return Pooling.learn(distinct, layout, choice.problem.separated(), np.exp(choice.log_alpha))


def _check_raw(layout: Layout) -> None:
    if layout.has_own_terms:
        raise RVMValueError(
            "basis='raw' is the paper's own model, which has no linear() or group term. Use "
            "basis='auto'."
        )
    if layout.pooled.any():
        raise RVMValueError(
            f"{layout.names[layout.pooled.argmax()]!r} has over {limits.LEVELS} levels, which "
            "basis='raw' cannot take. Use basis='auto', or group its rare levels."
        )


def constant_terms(rows: Rows, layout: Layout) -> list[str]:
    varying = set(layout.term[varies(rows.x)])
    return [name for j, name in enumerate(layout.terms) if j not in varying]


def _check_variation(rows: Rows, layout: Layout) -> None:
    if not varies(rows.x).any() and not layout.groups:
        raise RVMValueError(
            f"Every row has the same value of {listed(layout.terms)}, so nothing tells the "
            "rows apart. Add a feature that varies."
        )


def _check_size(rows: int, size: int | str, outputs: int) -> None:
    if size == "raw" and rows > limits.RAW_ROWS:
        raise RVMValueError(
            f"basis='raw' makes a column for each of the {rows:,} rows; the limit "
            f"is {limits.RAW_ROWS:,}. Use basis='auto'."
        )
    columns = rows if size == "raw" else min(size, rows) if isinstance(size, int) else 0
    if columns * outputs > limits.WEIGHTS:
        raise RVMValueError(
            f"basis={size!r} makes {columns * outputs:,} weights over {outputs} classes; the "
            f"limit is {limits.WEIGHTS:,}. Use basis='auto', or engine='evidence'."
        )
    if columns * rows > limits.BASIS_CELLS:
        raise RVMValueError(
            f"basis={size!r} on {rows:,} rows makes {columns * rows:,} cells; the limit is "
            f"{limits.BASIS_CELLS:,}. Use basis='auto', or fewer centres."
        )


def _wants_each_width(kernel: Kernel) -> bool:
    return isinstance(kernel, RBF) and kernel.per_feature and kernel.width is None


def _user_kernel(kernel: Kernel, selector: CentreSelector, layout: Layout) -> UserKernel:
    varying = np.isin(np.arange(len(layout.names)), selector.scaling.columns)
    if not any(map(_wants_each_width, kernel._leaves())):
        return UserKernel(kernel, varying)
    widths = np.ones(len(varying))
    relevances = rbf_relevances(selector.z, selector.search(), layout.term[varying])
    widths[varying] = np.sqrt(0.5) / relevances
    learnt = kernel._mapped(lambda k: k._with_width(widths) if _wants_each_width(k) else k)
    return UserKernel(learnt, varying, by_evidence=True)


def _raw(rows: Rows, distinct: Rows, family: Family, kernel: Kernel, to_prune: bool) -> Choice:
    if any(map(_wants_each_width, kernel._leaves())):
        raise RVMValueError(
            "basis='raw' cannot learn a width for each feature. Give the widths, or use "
            "basis='auto'."
        )

    def attempt(given: UserKernel) -> tuple[float, Choice]:
        unscaled = Scaling.none(rows.x.shape[1])
        basis = Basis(
            (Intercept(), KernelBlock.plain(unscaled, given, rows.x, np.arange(len(rows))))
        )
        choice = Choice(basis, basis.problem(distinct, family), 0.0)
        if to_prune and not kernel._is_open():
            return 0.0, choice
        return at_best_precision(
            choice, 2 * np.log(row_norm(choice.problem.phi, distinct.weight))
        )

    return best_width(UserKernel(kernel, np.ones(rows.x.shape[1], bool)), distinct.x, attempt)
