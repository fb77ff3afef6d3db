"""Many classes, by a softmax."""

from dataclasses import dataclass

import numpy as np

from .._support.arrays import Array
from .auxiliary import Aux
from .estimation import Estimator
from .links import Softmax, softmax
from .logistic import LogisticSites, log_expected_sigmoid, with_absent_classes
from .multiclass import Multiclass, log_softmax_at


class _MarginSites(LogisticSites):
    """A site for each margin between a row's class and another; `sign` is 0 for its own.

    The likelihood is logistic in any one margin, with a bias that depends on the others.
    They are held at their expected odds.
    """

    def bias(self, mean: Array, variance: Array) -> Array:
        return np.log1p(self._odds(mean, variance) @ (1 - np.eye(mean.shape[1])))

    def log_tilted_mass(self, mean: Array, variance: Array) -> Array:
        return -np.log1p(self._odds(mean, variance).sum(axis=1))

    def _odds(self, mean: Array, variance: Array) -> Array:
        return self.sign * np.maximum(np.expm1(-log_expected_sigmoid(mean, variance)[0]), 0)


@dataclass(frozen=True)
class Categorical(Multiclass):
    """P(y = k) = softmax(eta)[k]."""

    name = "categorical"
    title = "softmax"
    canonical = Softmax()

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        return log_softmax_at(y, eta)

    def mean(self, eta: Array, aux: Aux) -> Array:
        return softmax(eta)

    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        logs = np.log(with_absent_classes(count @ self.one_hot(y)))
        return logs - logs.mean()

    def site_rule(
        self, y: Array, offset: Array, count: Array, estimator: Estimator
    ) -> LogisticSites:
        constant = self.intercept(y, offset, count)
        margins = constant[y.astype(np.intp), None] - constant
        return _MarginSites(1.0 - self.one_hot(y), offset, count[:, None], margins)

    def stan_response(self, y: Array, count: Array) -> Array:
        return self.one_hot(y).astype(float)
