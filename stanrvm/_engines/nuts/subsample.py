"""Sampling on a subsample of a large data set's rows, then correcting the result.

Most rows' log likelihood is almost quadratic over the posterior. The sampler is given
every row's quadratic site, which costs nothing per row, plus a weighted sample of the
rows' errors from their sites. Importance resampling under the full likelihood
removes the remaining error, and its weights show how large that was.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..._approximation.normal import SiteLikelihood, condition
from ..._approximation.psis import k_limit, smoothed_weights
from ..._families.sites import Sites
from ..._model.diagnostics import Correction
from ..._model.posterior import Draws
from ..._model.problem import Problem
from ..._support.arrays import Array
from ..._support.subsampling import weighted_sample

#: Up to this many distinct rows every row is used, since half of them would seldom do.
_MOST_UNSAMPLED = 800
#: Below this many rows, a gradient's time is mostly that of the prior.
_FEWEST_KEPT = 300
#: A kept row's site is subtracted with its weight. Past this weighted leverage, the
#: quadratic could outweigh the prior and make the density improper.
_MOST_LEVERAGE = 0.05
#: Normal draws that estimate the sd of the log weights, to within about 7%.
_TRIAL_DRAWS = 200
#: A concave stand-in may take up to this many times the rows of the plain one.
_WORTH_CONCAVE = 2


@dataclass(frozen=True)
class Subsample:
    """A stand-in for `full`: the `kept` rows times exp(h'w - w'Hw / 2)."""

    full: Problem
    kept: Problem
    H: Array
    h: Array

    def log_likelihood(self, w: Array) -> Array:
        """The approximate log likelihood for each row of `w`."""
        return self.kept.log_likelihood_of_draws(w) + self.omitted(w)

    def omitted(self, w: Array) -> Array:
        """The quadratic that stands in for the other rows."""
        return ((self.h - w @ self.H / 2) * w).sum(axis=1)

    def corrected(self, draws: Draws, seed: int) -> tuple[Draws, Correction]:
        """Importance-resample each chain in order, so that its autocorrelation
        stays visible."""
        w = draws.pooled_w
        weight, k = smoothed_weights(
            self.full.log_likelihood_of_draws(w) - self.log_likelihood(w)
        )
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
    """Estimate the log weights' variance by quantiles, since a few normal draws go where the
    posterior never does.
    """
    low, high = np.quantile(log_weights, [0.16, 0.84])
    return float((high - low) / 2) ** 2


class Subsampler:
    """What every subsample of one problem needs."""

    def __init__(self, full: Problem, alpha: float, sites: Sites) -> None:
        self.full, self.sites = full, sites
        self.normal = normal = condition(full, alpha, sites)
        mean, spread = normal.marginals(full)
        self.error = full.count * full.site_rule().errors(sites, mean, spread)
        leverage = (sites.precision * spread).reshape(len(mean), -1).sum(axis=1)
        self.floor = np.minimum(full.count * leverage / _MOST_LEVERAGE, 1)
        noise = np.random.default_rng(0).normal(size=(_TRIAL_DRAWS, len(normal.mean)))
        self.trial = normal.mean + noise @ normal.root
        self.exact = full.log_likelihood_of_draws(self.trial)
        self.H, self.h = SiteLikelihood(full, sites).quadratic

    @staticmethod
    def applies(full: Problem) -> bool:
        """Sites move with any auxiliary parameters, and then none can stand in for a row."""
        return len(full.y) > _MOST_UNSAMPLED and not (full.family.auxiliary or full.groups)

    def subsample(self, variance: float) -> Subsample | None:
        """The fewest rows that should keep the log weights' variance under `variance`.

        A concave stand-in is safer, and is taken unless it needs over twice the rows.
        None where no stand-in would save half the rows.
        """
        plain = None
        for subsample in self._growing():
            if plain and len(subsample.kept.y) > _WORTH_CONCAVE * len(plain.kept.y):
                break
            left_out = self.exact - subsample.kept.log_likelihood_of_draws(self.trial)
            concave = self._concave(subsample)
            if _variance(left_out - concave.omitted(self.trial)) <= variance:
                return concave
            if not plain and _variance(left_out - subsample.omitted(self.trial)) <= variance:
                plain = subsample
        return plain

    def _growing(self) -> Iterator[Subsample]:
        full, wanted = self.full, _FEWEST_KEPT
        while wanted <= len(full.y) / 2:
            rows, probability = weighted_sample(self.error, wanted, self.floor)
            if len(rows) > len(full.y) / 2:
                return
            kept = full.reweighted(rows, full.count[rows] / probability)
            H, h = SiteLikelihood(kept, self.sites.take(rows)).quadratic
            yield Subsample(full, kept, self.H - H, self.h - h)
            wanted = int(1.25 * wanted)

    def _concave(self, subsample: Subsample) -> Subsample:
        """The nearest quadratic that never curves upwards, with the same slope at the mean.

        Far out, the kept rows' terms grow only linearly. Where the classes are nearly
        separable the chains go that far, and an upward curve would draw them away.
        """
        root = self.normal.root
        values, axes = np.linalg.eigh(root @ subsample.H @ root.T)
        axes = np.linalg.solve(root, axes)
        lift = (axes * np.maximum(-values, 0)) @ axes.T
        return replace(subsample, H=subsample.H + lift, h=subsample.h + lift @ self.normal.mean)
