"""Parts of a model that no new fit has, and that older saved fits need in order to predict."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._model.rows import Inputs
from ..._onnx.encoder import Encoded
from ..._onnx.graph import Tensor
from ..._predictive.terms.diffusion import Diffusion
from ..._predictive.terms.term import centred
from ..._support.arrays import Array


@dataclass(frozen=True)
class Bumps:
    """RBF bumps along one column, centred and mixed. Format 1 had these for splines."""

    column: int
    knots: Array
    mean: Array
    mixing: Array

    @property
    def size(self) -> int:
        return len(self.knots)

    def __call__(self, b: Array) -> Array:
        bumps = np.exp(-0.5 * (b[:, [self.column]] - self.knots) ** 2)
        return (bumps - self.mean) @ self.mixing

    def in_graph(self, column: Tensor) -> Tensor:
        bumps = (-0.5 * (column - self.knots).apply("Pow", 2)).apply("Exp")
        return (bumps - self.mean) @ self.mixing


@dataclass(frozen=True)
class Continuation(Diffusion, kind="continuation"):
    """Until format 7, a trend that was fitted afterwards made a time's forecast.

    So its weights have a mean, and the terms before it see that time held within its range.
    """

    times: Array
    earliest: Array
    latest: Array
    #: As the releases that wrote this term had it.
    straight_from = 8.0

    def for_earlier_terms(self, inputs: Inputs) -> Inputs:
        x = inputs.x.copy()
        x[:, self.times] = np.clip(x[:, self.times], self.earliest, self.latest)
        return replace(inputs, x=x)

    def for_earlier_terms_in_graph(self, rows: Encoded) -> Encoded:
        limits = np.outer([-np.inf, np.inf], np.ones(rows.width))
        limits[:, self.times] = self.earliest, self.latest
        return replace(rows, x=rows.x.clip(*limits))

    def on_draws(self, which: slice) -> Self:
        """Some of the draws, moved so that the forecast's mean stays as it was."""
        mean = self.weights.mean(axis=1, keepdims=True)
        return replace(self, weights=centred(self.weights[:, which]) + mean)

    def at_posterior_mean(self) -> Self:
        return self.on_draws(slice(1))
