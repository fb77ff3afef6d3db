"""What a term of the linear predictor must provide.

    eta = offset + the sum over the linear terms of columns(rows) @ weights

The other terms are adjustments, which then change eta one after another. A term is a frozen
dataclass. A saved fit stores its fields by name under its `kind`, so those names are part of
the file format.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from ..._design.encoder import Encoder
from ..._families.family import Family
from ..._model.rows import Inputs
from ..._onnx.encoder import Encoded
from ..._onnx.graph import Tensor
from ..._support.arrays import Array, to_five_digits

#: Each class of term that a file may hold, by its `kind`.
KINDS: dict[str, type["Term"]] = {}


class Model(Protocol):
    """What a term may ask of the predictor that it belongs to."""

    @property
    def encoder(self) -> Encoder: ...

    @property
    def family(self) -> Family: ...

    @property
    def draws(self) -> int: ...

    def unshrunk_link(self, inputs: Inputs) -> Array: ...

    def unshrunk_link_in_graph(self, rows: Encoded) -> Tensor: ...

    def shrunk_link(self, inputs: Inputs) -> Array: ...

    def shrunk_link_in_graph(self, rows: Encoded) -> Tensor: ...

    def shrunk_moments(self, inputs: Inputs) -> tuple[float, Array, Array]: ...

    def mean_link(self, inputs: Inputs) -> Array: ...

    def mean_link_in_graph(self, rows: Encoded) -> Tensor: ...


class Term(ABC):
    """One part of the linear predictor, with a value for each draw of the posterior."""

    #: Whether the likelihood had it. Any other term serves only new rows.
    is_fitted: ClassVar[bool] = False
    #: Whether it corrects the probabilities even of rows like the training rows.
    recalibrates: ClassVar[bool] = False
    #: Whether its mean over the draws is its value at the parameters' mean.
    is_linear_in_draws: ClassVar[bool] = True

    def __init_subclass__(cls, kind: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if kind:
            KINDS[kind] = cls

    @abstractmethod
    def on_draws(self, which: slice) -> Self:
        """The term with only some of its draws."""

    @abstractmethod
    def at_posterior_mean(self) -> Self | None:
        """The term with one draw, at its parameters' mean; None if it then adds nothing."""

    def for_sparse_fit(self, sparse: Model, rows: Inputs) -> Self | None:
        """The term that goes with a projection onto few vectors, from these training rows."""
        return self

    def as_seen(self, inputs: Inputs, model: Model) -> Inputs:
        """The inputs as every term, and the noise, is to see them."""
        return inputs

    def as_seen_in_graph(self, rows: Encoded, model: Model) -> Encoded:
        return rows

    def anonymised(self) -> Self:
        """The term without any position among the training rows, which would name one."""
        return self


class LinearTerm(Term):
    """Some columns times their weights. All such terms are worked out in one product."""

    #: (column, draw, output).
    weights: Array

    @abstractmethod
    def columns(self, inputs: Inputs) -> Array:
        """The term's columns for a few rows, as (row, column)."""

    @abstractmethod
    def columns_in_graph(self, rows: Encoded) -> Tensor:
        """The term's columns in ONNX, as (row, 1, column)."""

    def for_earlier_terms(self, inputs: Inputs) -> Inputs:
        """The inputs as the terms before this one are to see them."""
        return inputs

    def for_earlier_terms_in_graph(self, rows: Encoded) -> Encoded:
        return rows


class Adjustment(Term):
    """A change to the linear predictor that is not a product of columns and weights."""

    @abstractmethod
    def applied(self, eta: Array, inputs: Inputs, model: Model) -> Array:
        """The new eta, as (row, draw) and then any outputs. It may change the old in place."""

    @abstractmethod
    def applied_in_graph(self, eta: Tensor, rows: Encoded, model: Model) -> Tensor:
        """Apply the adjustment in ONNX, where eta is (row, draw, output)."""


def product_in_graph(columns: Tensor, weights: Array) -> Tensor:
    """Multiply columns by (column, draw, output) weights, to give (row, draw, output).

    With one draw, a row may have several sets of columns, which then take the draws' place.
    """
    product = columns @ weights.reshape(len(weights), -1)
    return product.reshaped(0, *weights.shape[1:]) if weights.shape[1] > 1 else product


def centred(draws: Array) -> Array:
    """Subtract the mean over the second axis, so that a term moves no prediction's mean."""
    return draws - draws.mean(axis=1, keepdims=True)


def opposite_draws(shape: tuple[int, ...], sd: Array, rng: np.random.Generator) -> Array:
    """Normal weights with this `shape` of (column, draw, output), against which `sd`
    broadcasts.

    They come in opposite pairs, so that their mean is still 0 once they are rounded.
    """
    columns, draws, outputs = shape
    half = to_five_digits(rng.standard_normal((columns, draws // 2, outputs)) * sd)
    return np.hstack([half, -half, np.zeros((columns, draws % 2, outputs))])
