"""Plain kernel columns for an engine that picks among them."""

from dataclasses import replace

import numpy as np

from .._families.family import Family
from .._model.layout import Layout
from .._model.rows import Rows
from .._support.arrays import Array
from .._support.subsampling import by_class, weighted_sample
from .columns import Choice, standardised
from .fitted_kernel import FittedKernel
from .kernel_block import KernelBlock
from .pivoting import pivots_of
from .scaling import Scaling
from .search import SEARCH_ROWS

#: The most columns and cells, and the fewest columns whatever the cells.
_MOST, _MOST_CELLS, _FEWEST = 2_000, 16_000_000, 150
#: Fewer columns than this are pivots of a sample of the rows. More are the sample itself.
_MOST_PIVOTED = 500
#: The prior mean number of vectors; the rows and columns used to estimate correlations.
_EXPECTED_VECTORS, _COMPARED = 2, 500
#: An eigenvalue below this share of the largest is rounding error.
_ROUNDING = 1e-12


def candidate_columns(
    rows: Rows,
    family: Family,
    layout: Layout,
    scaling: Scaling,
    kernel: FittedKernel,
    size: int | None,
) -> Choice:
    """One for each row, if the rows are few. `size` is the number asked for."""
    size = size or min(max(_MOST_CELLS // len(rows), _FEWEST), _MOST)
    at = np.arange(len(rows))
    if size < len(rows):
        importance = by_class(family.strata(rows.y), rows.weight)
        is_pivoted = size < _MOST_PIVOTED
        at, chance = weighted_sample(importance, SEARCH_ROWS if is_pivoted else size)
        if is_pivoted:
            z = kernel.embed(scaling(rows.x[at]))
            at = at[pivots_of(kernel, z, importance[at] / chance, size)]
    plain = KernelBlock.plain(scaling, kernel, rows.x[at], at)
    return standardised(plain, rows, family, layout)


def with_inclusion_cost(choice: Choice) -> Choice:
    """With minus the log prior odds of keeping a column, so that few are expected.

    Where the columns are nearly uncorrelated, as in a wide table, the evidence alone keeps them
    all and interpolates the noise. One strong feature correlates them, so their effective
    number is also worked out without their leading principal components.
    """
    phi = choice.problem.phi
    some = phi[:: 1 + len(phi) // _COMPARED, choice.basis.span(KernelBlock.name)]
    size, some = some.shape[1], some[:, :: 1 + some.shape[1] // _COMPARED]
    products = some.T @ some
    effective = _effective_number(products, size)
    values, axes = np.linalg.eigh(products)
    rest = len(values) - min(int(np.ceil(effective)), len(values) // 2)
    values = np.where(values > _ROUNDING * values[-1], values, 0)[:rest]
    if values.any():
        effective = max(
            effective, _effective_number(axes[:, :rest] * values @ axes[:, :rest].T, size)
        )
    cost = float(np.log(max(effective / _EXPECTED_VECTORS - 1, 1)))
    return replace(choice, problem=replace(choice.problem, inclusion_cost=cost))


def _effective_number(products: Array, size: int) -> float:
    """The effective number of `size` columns, from the inner products of some of them."""
    own, pairs = np.diag(products), max(len(products) * (len(products) - 1), 1)
    overlap = ((products**2).sum() - own @ own) / pairs / max(own.mean() ** 2, 1e-300)
    return float(size / (1 + (size - 1) * overlap))
