"""Each family's sites, given the current posterior of their margins.

Classifiers use expectation propagation (Minka, 2001), which matches the posterior's mean
and spread. Laplace's method matches its mode, which lies far from the mean when the
classes are nearly separable. A Gaussian's sites are exact; a Student-t's are variational.
"""

from typing import Protocol

import numpy as np

from .._arrays import Array
from .._families.bernoulli import Bernoulli, log_sigmoid, smoothed
from .._families.classes import Categorical
from .._families.regression import JITTER, Regression
from .._model import Likelihood, Sites

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_NODE_WEIGHTS /= _NODE_WEIGHTS.sum()


class Matcher(Protocol):
    def first(self) -> Sites:
        """Sites that need no posterior."""

    def matched(self, sites: Sites, mean: Array, variance: Array) -> Sites:
        """The sites that this posterior of the margins asks for."""

    def gaps(self, sites: Sites, mean: Array, variance: Array) -> Array:
        """What each row's sites leave out of its log evidence."""


class Logistic:
    """Each site stands for sigmoid(sign * margin + offset).

    Under a softmax, a row's likelihood has that form in any one margin, with an offset
    that depends on the others. They are held at their expected odds.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        family, y, count = likelihood.family, likelihood.y, likelihood.count
        base = family.base_link(y, count)
        if isinstance(family, Categorical):
            self.sign = 1.0 - family.marks(y)
            self.base, self.share = base[y.astype(np.intp), None] - base, count[:, None]
        else:
            self.sign, self.base, self.share = 2 * y - 1, np.full(len(y), base[0]), count
        self.share = np.minimum(self.share, 1)

    def first(self) -> Sites:
        return self._matched(self.base, np.full(self.base.shape, 1e-9))

    def matched(self, sites: Sites, mean: Array, variance: Array) -> Sites:
        return self._matched(*self._cavities(sites, mean, variance))

    def gaps(self, sites: Sites, mean: Array, variance: Array) -> Array:
        mean, variance = self._cavities(sites, mean, variance)
        widening = 1 + sites.precision * variance
        exponent = (variance * sites.shift + 2 * mean) * sites.shift - sites.precision * mean**2
        of_site = 0.5 * (exponent / widening - np.log(widening))
        if mean.ndim == 1:
            return smoothed(self.sign * mean, variance)[0] - of_site
        return -np.log1p(self._odds(mean, variance).sum(axis=1)) - of_site.sum(axis=1)

    def departures(self, sites: Sites, mean: Array, variance: Array) -> Array:
        """The sd, for normal margins, of each row's log likelihood less its sites."""
        offset, moments = self._offsets(mean, variance), np.zeros((2, *mean.shape))
        for node, weight in zip(_NODES, _NODE_WEIGHTS, strict=True):
            at = mean + np.sqrt(variance) * node
            gap = np.abs(self.sign) * log_sigmoid(self.sign * at + offset)
            gap -= (sites.shift - sites.precision * at / 2) * at
            moments += weight * gap, weight * gap**2
        spread = np.maximum(moments[1] - moments[0] ** 2, 0).reshape(len(mean), -1)
        return np.sqrt(spread.sum(axis=1)) + 1e-12

    def _cavities(self, sites: Sites, mean: Array, variance: Array) -> tuple[Array, Array]:
        """Each margin with one observation of its row left out."""
        left = 1 / np.maximum(1 / variance - self.share * sites.precision, 1e-8)
        return left * (mean / variance - self.share * sites.shift), left

    def _odds(self, mean: Array, variance: Array) -> Array:
        return self.sign * np.maximum(np.expm1(-smoothed(mean, variance)[0]), 0)

    def _offsets(self, mean: Array, variance: Array) -> Array | float:
        if mean.ndim == 1:
            return 0.0
        return np.log1p(self._odds(mean, variance) @ (1 - np.eye(mean.shape[1])))

    def _matched(self, mean: Array, variance: Array) -> Sites:
        margin = self.sign * mean + self._offsets(mean, variance)
        _, score, curvature = smoothed(margin, variance)
        precision = curvature / np.maximum(1 - curvature * variance, 1e-3)
        precision = np.abs(self.sign) * np.clip(precision, 1e-10, 0.25)
        shift = self.sign * score * (1 + precision * variance) + mean * precision
        return Sites(precision, shift)


class _Residuals:
    def __init__(self, likelihood: Likelihood) -> None:
        assert isinstance(likelihood.family, Regression)
        self.family, self.y, self.count = likelihood.family, likelihood.y, likelihood.count

    def first(self) -> Sites:
        noise = self.family.first_noise()
        precision = self.family.trust(self.y**2, noise) / noise["sigma"] ** 2
        return Sites(precision, precision * self.y, noise)

    def matched(self, sites: Sites, mean: Array, variance: Array) -> Sites:
        noise = self.family.refitted(self.y - mean, variance, self.count, sites.noise)
        squares = self._squares(noise["sigma"], mean, variance)
        precision = self.family.trust(squares, noise) / noise["sigma"] ** 2
        return Sites(precision, precision * self.y, noise)

    def gaps(self, sites: Sites, mean: Array, variance: Array) -> Array:
        sigma = sites.noise["sigma"]
        bound = self.family.log_standard(self._squares(sigma, mean, variance), sites.noise)
        of_site = sites.shift * mean - sites.precision * (mean**2 + variance) / 2
        return bound - np.log(sigma) - of_site

    def _squares(self, sigma: float, mean: Array, variance: Array) -> Array:
        return ((self.y - mean) ** 2 + variance + JITTER**2) / sigma**2


def matcher(likelihood: Likelihood) -> Matcher:
    logistic = isinstance(likelihood.family, Bernoulli | Categorical)
    return Logistic(likelihood) if logistic else _Residuals(likelihood)
