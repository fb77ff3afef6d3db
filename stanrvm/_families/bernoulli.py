"""Two classes."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .._arrays import Array
from .family import Family, Noise

# The logistic function as a mixture of three normal CDFs, to 5e-5 (Monahan and
# Stefanski, 1992). Its integrals against a normal then have closed forms.
_SHARES = np.array([0.252201578098282, 0.585225059235736, 0.162573362665982])
_SLOPES = np.array([0.907930837449693, 0.577787276140136, 0.364037729479770])


def log_sigmoid(margin: Array) -> Array:
    return np.minimum(margin, 0) - np.log1p(np.exp(-np.abs(margin)))


def smoothed(mean: Array, variance: Array) -> tuple[Array, Array, Array]:
    """log E[sigmoid(m)] for a normal margin m, with its score and curvature in the mean."""
    slope = _SLOPES / np.sqrt(1 + _SLOPES**2 * variance[..., None])
    z = np.clip(mean[..., None] * slope, -35, 35)
    mass = special.ndtr(z) @ _SHARES
    density = slope * np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)
    score = density @ _SHARES / mass
    return np.log(mass), score, (density * z * slope) @ _SHARES / mass + score**2


@dataclass(frozen=True)
class Bernoulli(Family):
    """P(y = 1) = 1 / (1 + exp(-f)), the paper's (2.1) with y in {0, 1}."""

    name = "bernoulli"
    title = "two classes"

    def inverse_link(self, f: Array) -> Array:
        return special.expit(f)

    def log_likelihood(self, y: Array, f: Array, noise: Noise) -> Array:
        return log_sigmoid((2 * y - 1) * f)

    def derivatives(self, y: Array, f: Array, noise: Noise) -> tuple[Array, Array]:
        p = special.expit(f)
        return y[:, None] - p, (p * special.expit(-f))[..., None]

    def natural_mean(self, f: Array) -> tuple[Array, Array]:
        p = special.expit(f)
        slope = (p * special.expit(-f)).mean(axis=1)
        return p.mean(axis=1), slope[..., None] * np.eye(f.shape[2])

    def divergence(self, mean: Array, f: Array) -> Array:
        cross = log_sigmoid(f) - (1 - mean) * f
        return (-cross - special.entr(mean) - special.entr(1 - mean)).sum(axis=1)

    def base_link(self, y: Array, count: Array) -> Array:
        return np.diff(np.log(np.maximum([count @ (1 - y), count @ y], 1e-9 * count.sum())))
