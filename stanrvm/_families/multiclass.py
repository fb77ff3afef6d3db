"""What the families of more than two classes share. y holds each row's class, from 0."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._support.arrays import Array
from .auxiliary import Aux
from .bernoulli import Bernoulli
from .family import Family
from .logistic import LARGEST_CURVATURE


def log_softmax_at(y: Array, eta: Array) -> Array:
    """The log softmax of eta at class y."""
    # Class by class, since NumPy reduces a short last axis slowly.
    by_class = np.moveaxis(eta, -1, 0)
    top = np.maximum.reduce(list(by_class))
    of_true_class = np.take_along_axis(eta, y.astype(np.intp)[..., None], -1)[..., 0]
    return of_true_class - top - np.log(sum(np.exp(one - top) for one in by_class))


@dataclass(frozen=True)
class Multiclass(Family):
    """Every class has a linear predictor of its own, so none is the reference."""

    classes: int
    link = "logit"
    has_classes = True

    @classmethod
    def create(cls, classes: int, noise: float | None) -> Self:
        return cls(classes)

    @property
    def outputs(self) -> int:
        return self.classes

    @property
    def class_count(self) -> int:
        return self.classes

    def one_hot(self, y: Array) -> Array:
        """True for each row's own class, along a new last axis."""
        return y[..., None] == np.arange(self.classes)

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        return (self.mean(eta, aux) * (np.arange(self.classes) <= y[..., None])).sum(axis=-1)

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        cumulative = self.mean(eta, aux)[..., :-1].cumsum(axis=-1)
        return (rng.random(eta.shape[:-1])[..., None] > cumulative).sum(axis=-1).astype(float)

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        p, curvature = self.canonical.expected_mean(eta[:, None])
        return self.one_hot(y) - p, curvature

    def largest_curvature(self, y: Array, aux: Aux) -> float:
        return LARGEST_CURVATURE

    def separated(self, y: Array) -> list[tuple[Family, Array]]:
        return [(Bernoulli(), (y == k).astype(float)) for k in range(self.classes)]
