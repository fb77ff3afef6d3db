"""Spending a large classifier's time on the rows that matter, then correcting the result.

Most rows' log likelihood is almost quadratic over the posterior. The sampler is given
every row's quadratic site, which costs nothing per row, plus a weighted sample of the
rows' departures from their sites. Importance resampling under the full likelihood
removes the remaining error, and its weights show how large that was.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .._arrays import Array
from .._families.regression import Regression
from .._gaussian.normal import condition, quadratic
from .._gaussian.sites import Logistic
from .._importance import k_limit, smoothed_weights
from .._model import Likelihood, Sites
from .._sampling import weighted_sample
from .posterior import Correction, Draws

#: Up to this many distinct rows, every row is always used.
MOST_UNTHINNED = 1_500
_FEWEST_KEPT = 500
#: A kept row's site is subtracted with its weight. Past this weighted leverage, the
#: quadratic could outweigh the prior and make the density improper.
_MOST_LEVERAGE = 0.05
_TRIAL_DRAWS = 200
_WORTH_CONCAVE = 2


@dataclass(frozen=True)
class Thinned:
    """A stand-in for `full`: the `kept` rows times exp(h'w - w'Hw / 2)."""

    full: Likelihood
    kept: Likelihood
    H: Array
    h: Array

    def log_likelihood(self, w: Array) -> Array:
        """For each row of `w`."""
        return self.kept.at(w) + self.remainder(w)

    def remainder(self, w: Array) -> Array:
        return ((self.h - w @ self.H / 2) * w).sum(axis=1)

    def corrected(self, draws: Draws, seed: int) -> tuple[Draws, Correction]:
        """Each chain resampled in order, so that its autocorrelation stays visible."""
        w = draws.pooled_w
        weight, k = smoothed_weights(self.full.at(w) - self.log_likelihood(w))
        chains, length = draws.w.shape[:2]
        reach = np.cumsum(weight.reshape(chains, length) + 1e-300, axis=1)
        marks = (np.random.default_rng(seed).random((chains, 1)) + np.arange(length)) / length
        order = np.array(
            [np.searchsorted(r / r[-1], m) for r, m in zip(reach, marks, strict=True)]
        )
        efficiency = float(1 / (weight @ weight) / len(weight))
        sizes = len(self.kept.y), len(self.full.y)
        return draws.take(order), Correction(*sizes, efficiency, k, k_limit(len(w)))


def _variance(log_weights: Array) -> float:
    """By quantiles, since a few normal draws go where the posterior never does."""
    low, high = np.quantile(log_weights, [0.16, 0.84])
    return float((high - low) / 2) ** 2


class Thinner:
    """What every thinning of one likelihood needs."""

    def __init__(self, full: Likelihood, alpha: float, sites: Sites) -> None:
        self.full, self.sites = full, sites
        self.normal = normal = condition(full, alpha, sites)
        mean, spread = normal.marginals(full)
        self.departure = full.count * Logistic(full).departures(sites, mean, spread)
        leverage = (sites.precision * spread).reshape(len(mean), -1).sum(axis=1)
        self.floor = np.minimum(full.count * leverage / _MOST_LEVERAGE, 1)
        noise = np.random.default_rng(0).normal(size=(_TRIAL_DRAWS, len(normal.mean)))
        self.trial = normal.mean + noise @ normal.root
        self.exact, (self.H, self.h) = full.at(self.trial), quadratic(full, sites)

    @staticmethod
    def applies(full: Likelihood) -> bool:
        """A regression's sites move with its noise, so none can stand in for a row."""
        return len(full.y) > MOST_UNTHINNED and not isinstance(full.family, Regression)

    def thin(self, variance: float) -> Thinned | None:
        """The fewest rows that should keep the log weights' variance under `variance`.

        A concave stand-in is safer, and is taken unless it needs over twice the rows.
        None where no stand-in would save half the rows.
        """
        plain = None
        for thinned in self._growing():
            if plain and len(thinned.kept.y) > _WORTH_CONCAVE * len(plain.kept.y):
                break
            left_out, concave = self.exact - thinned.kept.at(self.trial), self._concave(thinned)
            if _variance(left_out - concave.remainder(self.trial)) <= variance:
                return concave
            if not plain and _variance(left_out - thinned.remainder(self.trial)) <= variance:
                plain = thinned
        return plain

    def _growing(self) -> Iterator[Thinned]:
        full, wanted = self.full, _FEWEST_KEPT
        while wanted <= len(full.y) / 2:
            rows, chance = weighted_sample(self.departure, wanted, self.floor)
            if len(rows) > len(full.y) / 2:
                return
            kept = full.reweighted(rows, full.count[rows] / chance)
            H, h = quadratic(kept, self.sites.take(rows))
            yield Thinned(full, kept, self.H - H, self.h - h)
            wanted = int(1.25 * wanted)

    def _concave(self, thinned: Thinned) -> Thinned:
        """The nearest quadratic that never curves upwards, with the same slope at the mean.

        Far out, the kept rows' terms grow only linearly. Where the classes are nearly
        separable the chains go that far, and an upward curve would draw them away.
        """
        root = self.normal.root
        values, axes = np.linalg.eigh(root @ thinned.H @ root.T)
        axes = np.linalg.solve(root, axes)
        lift = (axes * np.maximum(-values, 0)) @ axes.T
        return replace(thinned, H=thinned.H + lift, h=thinned.h + lift @ self.normal.mean)
