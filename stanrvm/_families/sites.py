"""The sites of expectation propagation (Minka, 2001), and the default way to make them.

EP matches the posterior's mean and variance. Laplace's method matches its mode, which lies
far from the mean when classes are nearly separable or counts are mostly zero.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux
from .estimation import Estimator
from .quadrature_nodes import COARSE, FINE

#: A bound on the search for a tilted mode, whose strides double: it is never reached.
_MOST_STEPS = 100
#: A site may promise this much more log likelihood than its row can gain. With less, the limit
#: would also act on ordinary rows of a skewed likelihood.
_MOST_OVERSTATED = 2.0
#: The distances, on the scale of a log or logit link, at which that gain is looked for.
_DISTANCES = 2.0 ** np.arange(-8, 6)
#: A cavity with less precision than this is flat.
_FLAT = 1e-8


@dataclass(frozen=True)
class Sites:
    """exp(shift m - precision m^2 / 2), in place of the likelihood of each row's observation.

    m is the row's linear predictor less its offset. Under a softmax a row has a site for each
    class, and m is the margin of its own class over that one.
    """

    precision: Array
    shift: Array
    #: The auxiliary parameters that they were made for.
    aux: Aux = field(default_factory=dict)
    #: The sd of each group term's effects, once it has been estimated along with them.
    group_sd: Array | None = None

    def take(self, rows: Array) -> "Sites":
        return replace(self, precision=self.precision[rows], shift=self.shift[rows])

    def towards(self, new: "Sites", share: float) -> "Sites":
        """Moved this share of the way to `new`, whose auxiliary parameters they take."""
        return Sites(
            self.precision + share * (new.precision - self.precision),
            self.shift + share * (new.shift - self.shift),
            new.aux,
            new.group_sd,
        )

    def log_value(self, m: Array) -> Array:
        return (self.shift - self.precision * m / 2) * m


class SiteRule(ABC):
    """Makes some rows' sites from the current posterior `mean` and `variance` of each m."""

    #: Whether parallel updates can overshoot, and must be damped.
    needs_damping = True

    @abstractmethod
    def first(self) -> Sites:
        """Sites that need no posterior."""

    @abstractmethod
    def updated(self, sites: Sites, mean: Array, variance: Array) -> Sites: ...

    @abstractmethod
    def log_normalisers(self, sites: Sites, mean: Array, variance: Array) -> Array:
        """What each row's sites leave out of the log evidence."""

    @abstractmethod
    def log_terms(self, sites: Sites, mean: Array, variance: Array) -> Iterator[Array]:
        """The exact log likelihood that each site stands for, at each of `points`."""

    def not_overstated(self, sites: Sites, mean: Array) -> Sites:
        """Sites that are safe to hold fixed while the prior changes. Most are so already."""
        return sites

    def relative_change(self, old: Sites, new: Sites, count: Array) -> float:
        """How far an update moved the sites, as a share of their size."""
        size = (count @ np.abs(new.shift)).sum()
        return float((count @ np.abs(new.shift - old.shift)).sum() / max(size, 1e-300))

    @staticmethod
    def points(mean: Array, variance: Array) -> Iterator[Array]:
        return (mean + np.sqrt(variance) * node for node in COARSE[0])

    def errors(self, sites: Sites, mean: Array, variance: Array) -> Array:
        """The posterior sd of each row's log likelihood less the log of its sites."""
        moments = np.zeros((2, *mean.shape))
        exact = self.log_terms(sites, mean, variance)
        for m, term, weight in zip(self.points(mean, variance), exact, COARSE[1], strict=True):
            error = term - sites.log_value(m)
            moments += weight * error, weight * error**2
        variances = np.maximum(moments[1] - moments[0] ** 2, 0).reshape(len(mean), -1)
        return np.sqrt(variances.sum(axis=1)) + 1e-12


def cavities(sites: Sites, mean: Array, variance: Array, count: Array) -> tuple[Array, Array]:
    """The mean and variance of each m, with one observation of its row left out."""
    share = np.minimum(count, 1)
    precision = 1 / variance - share * sites.precision
    left = 1 / np.maximum(precision, _FLAT)
    # Where the row was all that was known, the subtractions leave only rounding error.
    return np.where(
        precision > _FLAT, left * (mean / variance - share * sites.shift), mean
    ), left


def log_site_mass(sites: Sites, mean: Array, variance: Array) -> Array:
    """The log of each site's expectation under a normal m."""
    widening = 1 + sites.precision * variance
    exponent = (variance * sites.shift + 2 * mean) * sites.shift - sites.precision * mean**2
    return 0.5 * (exponent / widening - np.log(widening))


class Quadrature(SiteRule):
    """Moment matching for any log-concave likelihood of one output.

    The tilted distribution, cavity times likelihood, is integrated by Gauss-Hermite
    quadrature about its own mode, since either factor may be far narrower than the other.
    """

    def __init__(self, estimator: Estimator, y: Array, offset: Array, count: Array) -> None:
        self.estimator, self.family = estimator, estimator.family
        self.y, self.offset, self.count = y, offset, count

    def first(self) -> Sites:
        constant = np.full(
            len(self.y), self.family.intercept(self.y, self.offset, self.count)[0]
        )
        sites = self._matched(constant, np.ones(len(self.y)), constant, self.estimator.start())
        # One huge count can put the constant in the straight tail of every other row.
        return self.not_overstated(sites, constant)

    def updated(self, sites: Sites, mean: Array, variance: Array) -> Sites:
        cavity, aux = cavities(sites, mean, variance, self.count), sites.aux
        if aux:
            m, logs = self._tilted(*cavity, mean, aux)
            weight = self.count[:, None] * special.softmax(logs, axis=1)
            aux = self.estimator.em_step(self.y, self.offset[:, None] + m, weight, aux)
        return self._matched(*cavity, mean, aux)

    def log_normalisers(self, sites: Sites, mean: Array, variance: Array) -> Array:
        cavity = cavities(sites, mean, variance, self.count)
        logs = self._tilted(*cavity, mean, sites.aux)[1]
        return special.logsumexp(logs, axis=1) - log_site_mass(sites, *cavity)

    def log_terms(self, sites: Sites, mean: Array, variance: Array) -> Iterator[Array]:
        for m in self.points(mean, variance):
            yield self.estimator.log_likelihood(self.y, (self.offset + m)[:, None], sites.aux)[
                :, 0
            ]

    def relative_change(self, old: Sites, new: Sites, count: Array) -> float:
        """How far an update moved the sites' precisions.

        No row counts for more than a unit of precision, so that one cannot hide the rest.
        """
        share = count / np.maximum(new.precision, 1)
        return float(share @ np.abs(new.precision - old.precision) / (share @ new.precision))

    def _derivatives(self, m: Array, aux: Aux) -> tuple[Array, Array]:
        return self.estimator.derivatives(self.y, self.offset + m, aux)

    def _mode(self, mean: Array, variance: Array, m: Array, aux: Aux) -> tuple[Array, Array]:
        """The tilted distribution's mode and its precision there, by a search from `m`.

        Far from it Newton's steps crawl or leap, so there each row strides instead: twice as
        far as before, or a third as far after passing the mode.
        """
        stride, direction = np.full(len(m), 0.5), np.zeros(len(m))
        for _ in range(_MOST_STEPS):
            score, curvature = self._derivatives(m, aux)
            precision = curvature + 1 / variance
            step = (score - (m - mean) / variance) / precision
            if (np.abs(step) * np.sqrt(np.maximum(precision, 1))).max() < 0.1:
                return m + step, precision
            is_far = np.abs(step) > 0.5
            stride = np.where(is_far, stride * np.where(step * direction < 0, 1 / 3, 2), 0.5)
            direction = np.sign(step)
            m = m + np.where(is_far, direction * stride, step)
        return m, precision

    def _tilted(
        self, mean: Array, variance: Array, start: Array, aux: Aux
    ) -> tuple[Array, Array]:
        """The tilted distribution's quadrature points as (row, node), and their log weights."""
        mode, precision = self._mode(mean, variance, start, aux)
        nodes, weights = FINE
        m = mode[:, None] + nodes / np.sqrt(precision)[:, None]
        logs = self.estimator.log_likelihood(self.y, self.offset[:, None] + m, aux)
        logs = logs - (m - mean[:, None]) ** 2 / (2 * variance[:, None])
        return m, logs + np.log(weights) + (
            nodes**2 - np.log(precision * variance)[:, None]
        ) / 2

    def _matched(self, mean: Array, variance: Array, start: Array, aux: Aux) -> Sites:
        """The site is the regression of the score on m under the tilted distribution.

        By Stein's identity that matches the moments, and it subtracts no two precisions.
        """
        m, logs = self._tilted(mean, variance, start, aux)
        weight = special.softmax(logs, axis=1)
        score = np.column_stack([self._derivatives(column, aux)[0] for column in m.T])
        centre, mean_score = (weight * m).sum(axis=1), (weight * score).sum(axis=1)
        spread = m - centre[:, None]
        covariance = (weight * spread * (score - mean_score[:, None])).sum(axis=1)
        precision = -covariance / np.maximum((weight * spread**2).sum(axis=1), 1e-300)
        precision = np.maximum(precision, 1e-10)
        return Sites(precision, mean_score + precision * centre, aux)

    def not_overstated(self, sites: Sites, mean: Array) -> Sites:
        """Raise a site's precision until its peak is about as high as the likelihood's own.

        In a straight tail of the log likelihood, such as that of a life that ended early, the
        matched precision is near 0, and the site goes on rising far past the likelihood's
        peak. A kernel that is learnt with such sites fixed chases that rise without limit.
        """
        score = sites.shift - sites.precision * mean
        ahead = (self.offset + mean)[:, None] + np.sign(score)[:, None] * np.r_[0, _DISTANCES]
        logs = self.estimator.log_likelihood(self.y, ahead, sites.aux)
        gain = logs.max(axis=1) - logs[:, 0]
        needed = score**2 / (2 * (gain + _MOST_OVERSTATED))
        # A peak within one unit leads nowhere far, and a huge count's is too narrow to be seen.
        precision = np.maximum(sites.precision, np.minimum(needed, abs(score)))
        return replace(sites, precision=precision, shift=score + precision * mean)
