"""From plain kernel columns to the columns that an engine is given."""

from dataclasses import dataclass, replace

import numpy as np

from .._families.family import Family
from .._model.blocks import Basis
from .._model.layout import Layout
from .._model.problem import Problem
from .._model.rows import Rows
from .._support.arrays import Array, row_chunks
from .fixed_blocks import fixed_blocks
from .kernel_block import KernelBlock
from .uncertainty import KernelUncertainty


@dataclass(frozen=True)
class Choice:
    """A basis, its problem, and the log precision that the evidence favours."""

    basis: Basis
    problem: Problem
    log_alpha: float
    #: Of the default kernel.
    uncertainty: KernelUncertainty | None = None
    #: Whether still more centres than are allowed would fit the rows clearly better.
    is_short: bool = False

    @property
    def block(self) -> KernelBlock:
        return KernelBlock.of(self.basis)


def row_norm(columns: Array, count: Array) -> float:
    """The root mean squared norm of the rows."""
    squares = np.einsum("ij,ij->i", columns, columns)
    return max(float(np.sqrt(np.average(squares, weights=count))), 1e-8)


def with_fixed_blocks(block: KernelBlock, rows: Rows, family: Family, layout: Layout) -> Basis:
    return Basis((*fixed_blocks(rows, family, layout), block))


def _centred(
    plain: KernelBlock, rows: Rows, family: Family, layout: Layout
) -> tuple[Choice, Array, Array]:
    """A choice with centred kernel columns; a view of those in its Phi; the rows' shares."""
    basis = with_fixed_blocks(plain, rows, family, layout)
    problem, span = basis.problem(rows, family), basis.span(plain.name)
    share = rows.weight / rows.weight.sum()
    mean = (share @ problem.phi)[span]
    problem.phi[:, span] -= mean
    return (
        Choice(basis.replacing(replace(plain, mean=mean)), problem, 0.0),
        problem.phi[:, span],
        share,
    )


def _with_mixing(choice: Choice, mixing: Array) -> Choice:
    return replace(choice, basis=choice.basis.replacing(replace(choice.block, mixing=mixing)))


def decorrelated(plain: KernelBlock, rows: Rows, family: Family, layout: Layout) -> Choice:
    """Kernel columns centred, times K(centres, centres)^(-1/2), with unit row norm.

    Independent weights on these columns give the function the kernel's own covariance.
    The symmetric root keeps each column closest to its own centre's. A kernel that may be
    indefinite has no such root; that of the columns' own covariance stands in for K.
    """
    choice, columns, share = _centred(plain, rows, family, layout)
    chunks = list(row_chunks(*choice.problem.phi.shape))
    if plain.kernel.is_definite:
        values, axes = np.linalg.eigh(plain.kernel(plain.centres, plain.centres))
    else:
        values, axes = np.linalg.eigh(
            sum((columns[c].T * share[c]) @ columns[c] for c in chunks)
        )
        values = np.sqrt(np.maximum(values, 1e-14 * values.max()))
    mixing = axes / np.sqrt(np.maximum(values, 1e-10 * values.max() + 1e-300)) @ axes.T
    for part in chunks:
        columns[part] = columns[part] @ mixing
    norm = row_norm(columns, rows.weight)
    columns /= norm
    return replace(_with_mixing(choice, mixing / norm), log_alpha=-2 * np.log(norm))


def standardised(plain: KernelBlock, rows: Rows, family: Family, layout: Layout) -> Choice:
    """Each kernel column centred and scaled alone, so that any can be left out."""
    choice, columns, share = _centred(plain, rows, family, layout)
    sd = np.sqrt(np.einsum("i,ij,ij->j", share, columns, columns))
    scale = np.where(sd > 1e-12 * np.abs(choice.block.mean) + 1e-150, 1 / (sd + 1e-300), 0)
    columns *= scale
    return _with_mixing(choice, scale)
