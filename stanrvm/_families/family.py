"""What every family provides.

Unless a method says otherwise, f has any leading axes, and a last axis over the classes
if there are more than two. y and the noise broadcast against the leading axes.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from .._arrays import Array

#: A regression's `sigma` and `nu`, by name. Other names are ignored.
Noise = Mapping[str, Any]


class Family(ABC):
    #: As `rvm(family=...)` spells it, and as a printed fit does.
    name: ClassVar[str]
    title: ClassVar[str]

    @property
    def outputs(self) -> int:
        """The number of linear predictors."""
        return 1

    @abstractmethod
    def inverse_link(self, f: Array) -> Array:
        """The event's probability, every class's, or the mean response."""

    @abstractmethod
    def log_likelihood(self, y: Array, f: Array, noise: Noise) -> Array:
        """What the posterior is fitted with."""

    def log_density(self, y: Array, f: Array, noise: Noise) -> Array:
        """What a prediction is scored with."""
        return self.log_likelihood(y, f, noise)

    @abstractmethod
    def derivatives(self, y: Array, f: Array, noise: Noise) -> tuple[Array, Array]:
        """For f as (row, output): the score, and the curvature as (row, output, output)."""

    @abstractmethod
    def natural_mean(self, f: Array) -> tuple[Array, Array]:
        """For f as (row, draw, output): the means of the canonical inverse link and of its
        Jacobian. A regression's f must be in units of its noise."""

    @abstractmethod
    def divergence(self, mean: Array, f: Array) -> Array:
        """Each row's Kullback-Leibler divergence from a natural mean to f, (row, output)."""

    def strata(self, y: Array) -> Array:
        """A group for each row, so that a sample can cover every group."""
        return y.astype(np.intp)

    def separated(self, y: Array) -> list[tuple["Family", Array]]:
        """A family and a response for each output, taken alone."""
        return [(self, y)]

    def shaped(self, f: Array) -> Array:
        """From a last axis over the outputs to the shape that the methods above take."""
        return f[..., 0] if self.outputs == 1 else f

    @abstractmethod
    def base_link(self, y: Array, count: Array) -> Array:
        """Each output's best constant."""
