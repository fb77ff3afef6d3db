"""EP sites for the logistic function, in closed form. Two classes and the softmax use them."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from .._support.arrays import Array
from .links import log_sigmoid
from .sites import SiteRule, Sites, cavities, log_site_mass

#: The logistic function's greatest slope.
LARGEST_CURVATURE = 0.25
#: Below this margin a row's class has a probability under 1e-5, and its log likelihood is
#: linear. With a large case weight and no curvature, its site's update would overshoot.
_LINEAR_TAIL_MARGIN = -12.0

# The logistic function as a mixture of three normal CDFs, to 5e-5 (Monahan and
# Stefanski, 1992). Its integrals against a normal then have closed forms.
_SHARES = np.array([0.252201578098282, 0.585225059235736, 0.162573362665982])
_SLOPES = np.array([0.907930837449693, 0.577787276140136, 0.364037729479770])


def log_expected_sigmoid(mean: Array, variance: Array) -> tuple[Array, Array, Array]:
    """log E[sigmoid(m)] for a normal m, with its score and curvature in the mean."""
    slope = _SLOPES / np.sqrt(1 + _SLOPES**2 * variance[..., None])
    z = np.clip(mean[..., None] * slope, -35, 35)
    mass = special.ndtr(z) @ _SHARES
    density = slope * np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)
    score = density @ _SHARES / mass
    return np.log(mass), score, (density * z * slope) @ _SHARES / mass + score**2


class LogisticSites(SiteRule):
    """The sites of a logistic likelihood.

    Each site stands for sigmoid(sign * m + bias). The first are made at m = `start`.
    """

    def __init__(self, sign: Array, offset: Array, count: Array, start: Array) -> None:
        self.sign, self.offset, self.count, self.start = sign, offset, count, start

    def bias(self, mean: Array, variance: Array) -> Array:
        return self.sign * self.offset

    def log_tilted_mass(self, mean: Array, variance: Array) -> Array:
        """The log of each row's expected likelihood under normal margins."""
        return log_expected_sigmoid(self.sign * (mean + self.offset), variance)[0]

    def first(self) -> Sites:
        return self._matched(self.start, np.full(self.start.shape, 1e-9))

    def updated(self, sites: Sites, mean: Array, variance: Array) -> Sites:
        return self._matched(*cavities(sites, mean, variance, self.count))

    def log_normalisers(self, sites: Sites, mean: Array, variance: Array) -> Array:
        cavity = cavities(sites, mean, variance, self.count)
        of_sites = log_site_mass(sites, *cavity).reshape(len(mean), -1).sum(axis=1)
        return self.log_tilted_mass(*cavity) - of_sites

    def log_terms(self, sites: Sites, mean: Array, variance: Array) -> Iterator[Array]:
        bias = self.bias(mean, variance)
        for m in self.points(mean, variance):
            yield np.abs(self.sign) * log_sigmoid(self.sign * m + bias)

    def _matched(self, mean: Array, variance: Array) -> Sites:
        margin = self.sign * mean + self.bias(mean, variance)
        _, score, curvature = log_expected_sigmoid(margin, variance)
        precision = curvature / np.maximum(1 - curvature * variance, 1e-3)
        # This precision puts the site's peak at a margin of 0.
        least = np.where(margin < _LINEAR_TAIL_MARGIN, score / np.maximum(-margin, 1), 0)
        precision = np.maximum(precision, least)
        precision = np.abs(self.sign) * np.clip(precision, 1e-10, LARGEST_CURVATURE)
        shift = self.sign * score * (1 + precision * variance) + mean * precision
        return Sites(precision, shift)


def with_absent_classes(totals: Array) -> Array:
    """The classes' total weights. One that a fold lacks gets half an observation."""
    return np.where(totals > 0, totals, min(totals[totals > 0].min(), 1) / 2)
