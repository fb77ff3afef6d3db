"""Draws of the linear predictor for any rows, a bounded number at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._basis.kernel_block import KernelBlock
from .._basis.nystrom import NystromResidual
from .._design.columns import Table
from .._design.encoder import Encoder
from .._design.response import Response
from .._families.family import Family
from .._model.blocks import Basis
from .._model.problem import by_column, linear_predictor
from .._model.rows import Inputs
from .._support.arrays import Array, row_chunks

#: From linear predictors, (row, draw) or (row, draw, class), to a result for each row.
Reducer = Callable[[Array], Array]


def average(values: Array, weights: Array | None = None) -> Array:
    """Over the draws, which are the second axis; `weights` are (row, draw)."""
    if weights is None:
        weights = np.full((1, values.shape[1]), 1 / values.shape[1])
    if values.ndim == 2:
        return np.einsum("...j,...j->...", weights, values)
    return (weights[:, None] @ values)[:, 0]


def stratified_levels(draws: int) -> Array:
    """Evenly spread probabilities, in a shuffled order."""
    return (np.random.default_rng(0).permutation(draws) + 0.5) / draws


@dataclass(frozen=True, eq=False)
class Predictor:
    """All that a prediction depends on. It holds no training row but the centres."""

    encoder: Encoder
    response: Response
    basis: Basis
    #: (draw, weight), and each auxiliary parameter's draws, a known one's included.
    w: Array
    aux: dict[str, Array]
    #: For each draw, the quantile at which it makes a new observation. Every row gets the
    #: same ones, so that its interval never depends on its batch.
    levels: Array
    residual: NystromResidual | None = None
    #: Added to each output, from the sample's shares of the classes to the population's.
    shift: Array | None = None

    @property
    def family(self) -> Family:
        return self.response.family

    @property
    def kernel_block(self) -> KernelBlock:
        return KernelBlock.of(self.basis)

    @property
    def kernel_weights(self) -> Array:
        """(draw, output, centre)."""
        own = self.w[:, self.basis.span(KernelBlock.name, self.family.outputs)]
        return own.reshape(len(own), -1, self.family.outputs).transpose(0, 2, 1)

    @cached_property
    def in_sample(self) -> "Predictor":
        """With no Nystrom residual or shift, as the likelihood has the training rows."""
        is_plain = self.residual is None and self.shift is None
        return self if is_plain else replace(self, residual=None, shift=None)

    def shifted_like(self, other: "Predictor") -> "Predictor":
        return replace(self, shift=other.shift)

    def for_new_rows_like(self, other: "Predictor") -> "Predictor":
        """With all that `other.in_sample` leaves out."""
        return replace(self, residual=other.residual, shift=other.shift)

    def thinned(self, most: int) -> "Predictor":
        """On evenly spaced draws, `most` at most."""
        step, residual = -(-len(self.w) // most), self.residual
        if residual:
            some = residual.weights[:, ::step]
            residual = replace(residual, weights=some - some.mean(axis=1, keepdims=True))
        w, aux = self.w[::step], {name: values[::step] for name, values in self.aux.items()}
        return replace(self, w=w, aux=aux, levels=stratified_levels(len(w)), residual=residual)

    def at_posterior_mean(self) -> "Predictor":
        """One draw, with each parameter at its mean."""
        aux = {name: values.mean(keepdims=True) for name, values in self.aux.items()}
        w = self.w.mean(axis=0, keepdims=True)
        return replace(self, w=w, aux=aux, levels=stratified_levels(1), residual=None)

    @cached_property
    def _weights(self) -> Array:
        table = by_column(self.w, self.family)
        return np.vstack([table, self.residual.weights]) if self.residual else table

    def link(self, inputs: Inputs) -> Array:
        """The linear predictors of a few rows."""
        phi = self.basis(inputs)
        if self.residual:
            phi = np.hstack([phi, self.residual.columns(inputs)])
        eta = linear_predictor(phi, inputs.offset, self._weights, self.family)
        return eta if self.shift is None else eta + self.shift

    def link_chunks(self, inputs: Inputs) -> Iterator[tuple[slice, Array]]:
        """Slices of the rows, each with its linear predictors."""
        for rows in row_chunks(len(inputs), self._weights[0].size + self.basis.size):
            yield rows, self.link(inputs.take(rows))

    def mean(self, eta: Array) -> Array:
        """Draws of the probabilities, or of the mean response."""
        return self.family.mean(eta, self.aux)

    @cached_property
    def observations(self) -> Reducer:
        """From eta to draws of a new numeric observation, at `levels`."""
        return self.family.quantile_function(self.levels, self.aux)

    def by_row(self, table: Table, reduce: Reducer, *shape: int) -> Array:
        """`reduce`'s result, of this shape, for each row of a table; NaN if incomplete."""
        result = np.full((len(table.frame), *shape), np.nan)
        for positions, inputs in self.encoder.batches(table):
            for rows, eta in self.link_chunks(inputs):
                result[positions[rows]] = reduce(eta)
        return result
