"""Canonical links, on whose mean scale two sets of predictions are matched."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from .._support.arrays import Array

#: A trial step, or a row far from the data, must not overflow. No response comes near this.
_LARGEST_LOG = 300.0


def bounded_exp(values: Array) -> Array:
    return np.exp(np.minimum(values, _LARGEST_LOG))


def log_sigmoid(margin: Array) -> Array:
    return np.minimum(margin, 0) - np.log1p(np.exp(-np.abs(margin)))


def softmax(eta: Array) -> Array:
    # Class by class, since NumPy reduces a short last axis slowly.
    odds = np.exp(eta - np.maximum.reduce(list(np.moveaxis(eta, -1, 0)))[..., None])
    return odds / (odds @ np.ones(eta.shape[-1]))[..., None]


class CanonicalLink(ABC):
    """The link of an exponential family, with that family's divergence."""

    @abstractmethod
    def expected_mean(self, eta: Array) -> tuple[Array, Array]:
        """The inverse link as (row, output) and its Jacobian as (row, output, output), each
        averaged over the draws of eta, which is (row, draw, output).
        """

    @abstractmethod
    def divergence(self, mean: Array, eta: Array) -> Array:
        """Each row's Kullback-Leibler divergence from the distribution with this mean to that
        with this linear predictor. Both are (row, output)."""


class Identity(CanonicalLink):
    """The identity link, for normals of variance 1."""

    def expected_mean(self, eta: Array) -> tuple[Array, Array]:
        return eta.mean(axis=1), np.ones((len(eta), 1, 1))

    def divergence(self, mean: Array, eta: Array) -> Array:
        return (mean - eta)[:, 0] ** 2 / 2


class Log(CanonicalLink):
    """The log link, for Poisson counts."""

    def expected_mean(self, eta: Array) -> tuple[Array, Array]:
        mean = bounded_exp(eta).mean(axis=1)
        return mean, mean[..., None]

    def divergence(self, mean: Array, eta: Array) -> Array:
        return (bounded_exp(eta) - mean * (1 + eta) - special.entr(mean))[:, 0]


class Logit(CanonicalLink):
    """The logit link, for an independent event in each output."""

    def expected_mean(self, eta: Array) -> tuple[Array, Array]:
        p = special.expit(eta)
        slope = (p * special.expit(-eta)).mean(axis=1)
        return p.mean(axis=1), slope[..., None] * np.eye(eta.shape[2])

    def divergence(self, mean: Array, eta: Array) -> Array:
        cross = log_sigmoid(eta) - (1 - mean) * eta
        return (-cross - special.entr(mean) - special.entr(1 - mean)).sum(axis=1)


class Softmax(CanonicalLink):
    """The softmax link, for one class among the outputs."""

    def expected_mean(self, eta: Array) -> tuple[Array, Array]:
        p = softmax(eta)
        jacobian = -p.transpose(0, 2, 1) @ p / p.shape[1]
        diagonal = np.arange(eta.shape[2])
        # Each row sums to 0, which gives the diagonal without cancellation.
        jacobian[:, diagonal, diagonal] = 0
        jacobian[:, diagonal, diagonal] = -jacobian.sum(axis=2)
        return p.mean(axis=1), jacobian

    def divergence(self, mean: Array, eta: Array) -> Array:
        return -(mean * special.log_softmax(eta, axis=1) + special.entr(mean)).sum(axis=1)


def identified(eta: Array) -> Array:
    """Linear predictors as (row, draw, output). A softmax's are centred, since only their
    differences count."""
    eta = np.atleast_3d(eta)
    return eta - eta.mean(axis=2, keepdims=True) if eta.shape[2] > 1 else eta
