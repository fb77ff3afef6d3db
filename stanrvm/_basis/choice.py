"""Choosing the basis from the training rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import _limits
from .._arguments import one_of, whole
from .._errors import RVMValueError, warn
from .._families.family import Family
from .._families.regression import Regression
from .._features import Layout, Rows
from .._wording import listed
from ..kernels import RBF, Kernel
from . import relevance
from .basis import Basis, Given
from .columns import Choice, row_norm
from .distinct import merge
from .placing import Placer, best_width, weighed
from .scaling import Scaling, varies

#: A regression sees a straight line too exactly for any but a long-tailed feature to be bent.
_LONG_TAIL = 7.0


def check_size(basis: Any) -> int | str:
    """The `basis` argument: 'auto', 'raw' or a number of centres."""
    if isinstance(basis, str):
        return one_of("basis, unless it is a number,", basis, ("auto", "raw"))
    return whole("basis", basis, 1, _limits.CENTRES)


def choose(
    rows: Rows,
    layout: Layout,
    family: Family,
    kernel: Kernel | None,
    size: int | str,
    *,
    to_prune: bool = False,
) -> Choice:
    """The basis for these training rows. `size` is as `check_size` gives it.

    `to_prune` asks for columns that an engine can leave out one by one.
    """
    _check_variation(rows, layout)
    _check_size(len(rows), size, 1 if to_prune else family.outputs)
    distinct, first = merge(rows, layout)
    if size == "raw":
        return _raw(rows, distinct, family, (kernel or RBF())._bound(layout), to_prune)
    tails = _LONG_TAIL if isinstance(family, Regression) else 0.0
    scaling = Scaling.learn(distinct, layout, bend_past=tails if kernel is None else np.inf)
    placer = Placer(distinct, family, scaling, size if isinstance(size, int) else None)
    given = None if kernel is None else _given(kernel._bound(layout), placer, layout)
    if to_prune:
        choice = placer.candidates(given, layout)
    else:
        choice = placer.learnt(layout) if given is None else placer.given(given)
    basis = replace(choice.basis, positions=first[choice.basis.positions])
    return replace(choice, basis=basis)


def _check_variation(rows: Rows, layout: Layout) -> None:
    varying = set(layout.term[varies(rows.x)])
    constant = [name for j, name in enumerate(layout.terms) if j not in varying]
    if not varying:
        raise RVMValueError(
            f"Every row has the same value of {listed(constant)}, so nothing tells the "
            "rows apart. Add a feature that varies."
        )
    if constant:
        warn(
            f"Every training row has the same value of {listed(constant)}, so the fit "
            "learns nothing from it."
        )


def _check_size(rows: int, size: int | str, outputs: int) -> None:
    if size == "raw" and rows > _limits.RAW_ROWS:
        raise RVMValueError(
            f"basis='raw' makes a column for each of the {rows:,} rows; the limit "
            f"is {_limits.RAW_ROWS:,}. Use basis='auto'."
        )
    columns = rows if size == "raw" else min(size, rows) if isinstance(size, int) else 0
    if columns * outputs > _limits.WEIGHTS:
        raise RVMValueError(
            f"basis={size!r} makes {columns * outputs:,} weights over {outputs} classes; the "
            f"limit is {_limits.WEIGHTS:,}. Use basis='auto', or engine='evidence'."
        )
    if columns * rows > _limits.BASIS_CELLS:
        raise RVMValueError(
            f"basis={size!r} on {rows:,} rows makes {columns * rows:,} cells; the limit is "
            f"{_limits.BASIS_CELLS:,}. Use basis='auto', or fewer centres."
        )


def _wants_each_width(kernel: Kernel) -> bool:
    return isinstance(kernel, RBF) and kernel.per_feature and kernel.width is None


def _given(kernel: Kernel, placer: Placer, layout: Layout) -> Given:
    varying = np.isin(np.arange(len(layout.names)), placer.scaling.columns)
    if not any(map(_wants_each_width, kernel._leaves())):
        return Given(kernel, varying)
    widths = np.ones(len(varying))
    widths[varying] = (
        np.sqrt(0.5) / relevance.learn(placer.search(layout, plain=True))[0].relevance
    )
    learnt = kernel._mapped(lambda k: k._with_width(widths) if _wants_each_width(k) else k)
    return Given(learnt, varying, by_evidence=True)


def _raw(rows: Rows, distinct: Rows, family: Family, kernel: Kernel, to_prune: bool) -> Choice:
    if any(map(_wants_each_width, kernel._leaves())):
        raise RVMValueError(
            "basis='raw' cannot learn a width for each feature. Give the widths, or use "
            "basis='auto'."
        )

    def attempt(given: Given) -> tuple[float, Choice]:
        unscaled = Scaling.none(rows.x.shape[1])
        basis = Basis.plain(unscaled, given, rows.x, np.arange(len(rows)))
        choice = Choice(basis, basis.likelihood(distinct, family), 0.0)
        if to_prune and not kernel._is_open():
            return 0.0, choice
        return weighed(choice, 2 * np.log(row_norm(choice.likelihood)))

    return best_width(Given(kernel, np.ones(rows.x.shape[1], bool)), distinct.x, attempt)
