"""More than two classes. y holds each row's class, counted from 0."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .._arrays import Array
from .bernoulli import Bernoulli, log_sigmoid
from .family import Family, Noise


@dataclass(frozen=True)
class _Classes(Family):
    classes: int

    @property
    def outputs(self) -> int:
        return self.classes

    def marks(self, y: Array) -> Array:
        """True for each row's own class, along a new last axis."""
        return y[..., None] == np.arange(self.classes)

    def separated(self, y: Array) -> list[tuple[Family, Array]]:
        return [(Bernoulli(), (y == k).astype(float)) for k in range(self.classes)]


def _log_share(y: Array, f: Array) -> Array:
    """The log softmax of f at class y."""
    # Class by class, since NumPy reduces a short last axis slowly.
    each = np.moveaxis(f, -1, 0)
    top = np.maximum.reduce(list(each))
    own = np.take_along_axis(f, y.astype(np.intp)[..., None], -1)[..., 0]
    return own - top - np.log(sum(np.exp(one - top) for one in each))


def _softmax(f: Array) -> Array:
    odds = np.exp(f - np.maximum.reduce(list(np.moveaxis(f, -1, 0)))[..., None])
    return odds / (odds @ np.ones(f.shape[-1]))[..., None]


@dataclass(frozen=True)
class Categorical(_Classes):
    """P(y = k) = softmax(f)[k]. Every class has its own f, so none is the reference."""

    name = "categorical"
    title = "softmax"

    def inverse_link(self, f: Array) -> Array:
        return _softmax(f)

    def log_likelihood(self, y: Array, f: Array, noise: Noise) -> Array:
        return _log_share(y, f)

    def derivatives(self, y: Array, f: Array, noise: Noise) -> tuple[Array, Array]:
        p, curvature = self.natural_mean(f[:, None])
        return self.marks(y) - p, curvature

    def natural_mean(self, f: Array) -> tuple[Array, Array]:
        p = _softmax(f)
        curvature = -p.transpose(0, 2, 1) @ p / p.shape[1]
        own = np.arange(self.classes)
        # Each row sums to 0, which gives the diagonal without cancellation.
        curvature[:, own, own] = 0
        curvature[:, own, own] = -curvature.sum(axis=2)
        return p.mean(axis=1), curvature

    def divergence(self, mean: Array, f: Array) -> Array:
        return -(mean * special.log_softmax(f, axis=1) + special.entr(mean)).sum(axis=1)

    def base_link(self, y: Array, count: Array) -> Array:
        logs = np.log(np.maximum(count @ self.marks(y), 1e-9 * count.sum()))
        return logs - logs.mean()


@dataclass(frozen=True)
class OneVsAll(_Classes):
    """A Bernoulli model of each class against the rest; predictions are normalised."""

    name = "one_vs_all"
    title = "one versus all"

    def inverse_link(self, f: Array) -> Array:
        return _softmax(log_sigmoid(f))

    def log_likelihood(self, y: Array, f: Array, noise: Noise) -> Array:
        return log_sigmoid(np.where(self.marks(y), f, -f)) @ np.ones(self.classes)

    def log_density(self, y: Array, f: Array, noise: Noise) -> Array:
        return _log_share(y, log_sigmoid(f))

    def derivatives(self, y: Array, f: Array, noise: Noise) -> tuple[Array, Array]:
        p, curvature = self.natural_mean(f[:, None])
        return self.marks(y) - p, curvature

    def natural_mean(self, f: Array) -> tuple[Array, Array]:
        return Bernoulli().natural_mean(f)

    def divergence(self, mean: Array, f: Array) -> Array:
        return Bernoulli().divergence(mean, f)

    def base_link(self, y: Array, count: Array) -> Array:
        return np.concatenate([one.base_link(its, count) for one, its in self.separated(y)])
