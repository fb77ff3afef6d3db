"""Many classes, each against the rest."""

from dataclasses import dataclass

import numpy as np

from .._support.arrays import Array
from .auxiliary import Aux
from .links import Logit, log_sigmoid, softmax
from .multiclass import Multiclass, log_softmax_at


@dataclass(frozen=True)
class OneVsAll(Multiclass):
    """A Bernoulli model of each class. Predictions are normalised to sum to 1."""

    name = "one_vs_all"
    title = "one versus all"
    canonical = Logit()
    is_logistic = True
    has_independent_outputs = True

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        return log_sigmoid(np.where(self.one_hot(y), eta, -eta)) @ np.ones(self.classes)

    def log_density(self, y: Array, eta: Array, aux: Aux) -> Array:
        return log_softmax_at(y, log_sigmoid(eta))

    def mean(self, eta: Array, aux: Aux) -> Array:
        return softmax(log_sigmoid(eta))

    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        parts = self.separated(y)
        return np.concatenate(
            [one.intercept(is_in_class, offset, count) for one, is_in_class in parts]
        )
