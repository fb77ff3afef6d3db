"""The likelihood of a response given its linear predictor f."""

import numpy as np
from scipy import special

from ._arrays import Array

# The logistic function as a mixture of three normal CDFs, to 5e-5 (Monahan and
# Stefanski, 1992). Its integrals against a normal then have closed forms.
_SHARES = np.array([0.252201578098282, 0.585225059235736, 0.162573362665982])
_SLOPES = np.array([0.907930837449693, 0.577787276140136, 0.364037729479770])


class Bernoulli:
    """P(y = 1) = 1 / (1 + exp(-f)), the paper's (2.1) with y in {0, 1}."""

    @staticmethod
    def inverse_link(f: Array) -> Array:
        return special.expit(f)

    @classmethod
    def mean_probability(cls, mean: Array, variance: Array | None) -> tuple[Array, Array]:
        """E[P(y = 1)] for a normal f, or a known one, and its slope in the mean."""
        if variance is None:
            return cls.inverse_link(mean), cls.score_and_curvature(np.ones(1), mean)[1]
        log_mass, score, _ = cls.smoothed(np.ones(1), mean, variance)
        return np.exp(log_mass), np.exp(log_mass) * score

    @staticmethod
    def likelihood(y: Array, f: Array) -> Array:
        return special.expit((2 * y - 1) * f)

    @staticmethod
    def log_likelihood(y: Array, f: Array) -> Array:
        margin = (2 * y - 1) * f
        return np.minimum(margin, 0) - np.log1p(np.exp(-np.abs(margin)))

    @staticmethod
    def score_and_curvature(y: Array, f: Array) -> tuple[Array, Array]:
        """The first derivative of the log likelihood in f, and minus the second."""
        p = special.expit(f)
        return y - p, p * special.expit(-f)

    @staticmethod
    def smoothed(y: Array, mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        """log E[likelihood] for a normal f, with its score and curvature in the mean."""
        sign = 2 * y - 1
        slope = _SLOPES / np.sqrt(1 + _SLOPES**2 * variance[:, None])
        z = np.clip((sign * mean)[:, None] * slope, -35, 35)
        mass = special.ndtr(z) @ _SHARES
        density = slope * np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)
        score = density @ _SHARES / mass
        curvature = (density * z * slope) @ _SHARES / mass + score**2
        return np.log(mass), sign * score, curvature
