"""Plain kernel columns for an engine that picks among them."""

from dataclasses import replace
from itertools import islice

import numpy as np

from .._kernel.default_kernel import DefaultKernel
from .._kernel.latent import LEARNING_ROWS
from .._kernel.learning import LearntKernel
from .._kernel.pivoting import pivots_of
from .._model.blocks import Basis
from .._model.training_set import TrainingSet
from .._support.arrays import Array
from .._support.subsampling import by_class, weighted_sample
from .building import SelectedBasis
from .kernel_block import KernelBlock

#: Bounds on memory and time: the most columns, and the most cells (128 MB). However many the
#: rows are, there are as many columns as a sampler's basis may have.
_MOST, _MOST_CELLS, _FEWEST = 2_000, 16_000_000, 150
#: Fewer columns than this are pivots, which cover the rows better than a sample does. Pivoting
#: costs their square, so more are a sample.
_MOST_PIVOTED = 500
#: The prior mean number of vectors. It is small so that noise alone seldom adds one.
_EXPECTED_VECTORS = 2
#: Enough rows and columns to estimate the columns' mean squared correlation.
_COMPARED = 500
#: An eigenvalue below this share of the largest is rounding error.
_ROUNDING = 1e-12


def candidate_basis(learnt: LearntKernel, data: TrainingSet, size: int | None) -> SelectedBasis:
    """A column for each row, if the rows are few. `size` is the number asked for.

    Each is centred and scaled alone, so that any can be left out.
    """
    plain = KernelBlock.at(learnt.scaling, learnt.kernel, _candidate_rows(learnt, data, size))
    basis = Basis((*data.fixed_blocks(), plain))
    problem = basis.problem(data.rows, data.family)
    columns = problem.phi[:, basis.span(plain.name)]
    mean = data.share @ columns
    columns -= mean
    sd = np.sqrt(np.einsum("i,ij,ij->j", data.share, columns, columns))
    scale = np.where(sd > _ROUNDING * np.abs(mean) + 1e-150, 1 / (sd + 1e-300), 0)
    columns *= scale
    cost = _inclusion_cost(columns) if isinstance(learnt.kernel, DefaultKernel) else 0.0
    return SelectedBasis(
        basis.replacing(replace(plain, mean=mean, mixing=scale)),
        replace(problem, inclusion_cost=cost, kernel_dof=learnt.dof),
        uncertainty=learnt.uncertainty,
        additive_alone=learnt.additive_alone,
    )


def _candidate_rows(learnt: LearntKernel, data: TrainingSet, size: int | None) -> TrainingSet:
    size = size or min(max(_MOST_CELLS // len(data), _FEWEST), _MOST)
    if size >= len(data):
        return data
    importance = by_class(data.strata, data.rows.weight)
    if size >= _MOST_PIVOTED:
        return data.take(weighted_sample(importance, size)[0])
    at, probability = weighted_sample(importance, LEARNING_ROWS)
    z = learnt.kernel.embed(learnt.scaling(data.rows.x[at]))
    pivots = pivots_of(learnt.kernel, z, importance[at] / probability, size)
    return data.take(at[[pivot.row for pivot in islice(pivots, size)]])


def _inclusion_cost(columns: Array) -> float:
    """Minus the log prior odds of keeping a column, so that few are expected.

    Where the columns are nearly uncorrelated, as in a wide table, the evidence alone keeps them
    all and interpolates the noise. One strong feature correlates them, so their effective
    number is also worked out without their leading principal components.
    """
    rows, size = columns.shape
    sample = columns[:: 1 + rows // _COMPARED, :: 1 + size // _COMPARED]
    products = sample.T @ sample
    effective = _effective_number(products, size)
    values, axes = np.linalg.eigh(products)
    rest = len(values) - min(int(np.ceil(effective)), len(values) // 2)
    values = np.where(values > _ROUNDING * values[-1], values, 0)[:rest]
    if values.any():
        without_leading = axes[:, :rest] * values @ axes[:, :rest].T
        effective = max(effective, _effective_number(without_leading, size))
    return float(np.log(max(effective / _EXPECTED_VECTORS - 1, 1)))


def _effective_number(products: Array, size: int) -> float:
    """The effective number of `size` columns, from the inner products of some of them."""
    squares, pairs = np.diag(products), max(len(products) * (len(products) - 1), 1)
    overlap = (
        ((products**2).sum() - squares @ squares) / pairs / max(squares.mean() ** 2, 1e-300)
    )
    return float(size / (1 + (size - 1) * overlap))
