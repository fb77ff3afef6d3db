"""Spending a large fit's time on the rows that matter, then correcting the result.

Most rows' log likelihood is almost quadratic over the posterior. The sampler is given
every row's quadratic site, which costs nothing per row, plus a weighted sample of the
rows' departures from their sites. Importance resampling under the full likelihood
removes the remaining error, and its weights show how large that was.
"""

from dataclasses import dataclass

import numpy as np

from .._arrays import Array, row_chunks
from .._families import Bernoulli
from .._gaussian.propagation import Sites, condition
from .._importance import smoothed_weights
from .._model import Likelihood
from .._sampling import weighted_sample
from .posterior import Correction, Draws

#: Up to this many distinct rows, every row is always used.
MOST_UNTHINNED = 1_500
_FEWEST_KEPT = 500
#: A kept row's site is subtracted with its weight. Past this weighted leverage, the
#: quadratic could outweigh the prior and make the density improper.
_MOST_LEVERAGE = 0.05
_TRIAL_DRAWS = 200
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_NODE_WEIGHTS /= _NODE_WEIGHTS.sum()


@dataclass(frozen=True)
class Thinned:
    """A stand-in for `full`: the `kept` rows times exp(h'w - w'Hw / 2)."""

    full: Likelihood
    kept: Likelihood
    H: Array
    h: Array

    def log_likelihood(self, w: Array) -> Array:
        """For each row of `w`."""
        return _log_likelihood(self.kept, w) + ((self.h - w @ self.H / 2) * w).sum(axis=1)

    def corrected(self, draws: Draws, seed: int) -> tuple[Draws, Correction]:
        """Each chain resampled in order, so that its autocorrelation stays visible."""
        w = draws.pooled_w
        weight, k = smoothed_weights(_log_likelihood(self.full, w) - self.log_likelihood(w))
        chains, length = draws.w.shape[:2]
        reach = np.cumsum(weight.reshape(chains, length) + 1e-300, axis=1)
        marks = (np.random.default_rng(seed).random((chains, 1)) + np.arange(length)) / length
        order = np.array(
            [np.searchsorted(r / r[-1], m) for r, m in zip(reach, marks, strict=True)]
        )
        efficiency = float(1 / (weight @ weight) / len(weight))
        return draws.take(order), Correction(len(self.kept.y), len(self.full.y), efficiency, k)


def thin(full: Likelihood, alpha: float, sites: Sites, variance: float) -> Thinned | None:
    """The fewest rows that should keep the log weights' variance under `variance`.

    None where that would not save half the rows.
    """
    size = len(full.y)
    if size <= MOST_UNTHINNED:
        return None
    normal = condition(full, alpha, sites)
    mean, spread = normal.marginals(full.phi)
    departure = full.count * _departures(full.y, mean, spread, sites)
    floor = np.minimum(full.count * sites.precision * spread / _MOST_LEVERAGE, 1)
    noise = np.random.default_rng(0).normal(size=(_TRIAL_DRAWS, len(normal.mean)))
    trial = normal.mean + noise @ normal.root
    exact, (H, h) = _log_likelihood(full, trial), sites.quadratic(full)
    wanted = _FEWEST_KEPT
    while wanted <= size / 2:
        rows, chance = weighted_sample(departure, wanted, floor)
        if len(rows) > size / 2:
            break
        kept = full.reweighted(rows, full.count[rows] / chance)
        H_kept, h_kept = Sites(sites.precision[rows], sites.shift[rows]).quadratic(kept)
        thinned = Thinned(full, kept, H - H_kept, h - h_kept)
        # By quantiles, since a few normal draws go where the posterior never does.
        low, high = np.quantile(exact - thinned.log_likelihood(trial), [0.16, 0.84])
        if ((high - low) / 2) ** 2 <= variance:
            return thinned
        wanted = int(1.25 * wanted)
    return None


def _departures(y: Array, mean: Array, variance: Array, sites: Sites) -> Array:
    """The sd, for a normal logit, of each row's log likelihood less its site."""
    f = mean[:, None] + np.sqrt(variance)[:, None] * _NODES
    site = (sites.shift[:, None] - sites.precision[:, None] * f / 2) * f
    gap = Bernoulli.log_likelihood(y[:, None], f) - site
    gap -= (gap @ _NODE_WEIGHTS)[:, None]
    return np.sqrt(gap**2 @ _NODE_WEIGHTS) + 1e-12


def _log_likelihood(likelihood: Likelihood, w: Array) -> Array:
    total = np.zeros(len(w))
    for rows in row_chunks(len(likelihood.y), len(w)):
        f = likelihood.phi[rows] @ w.T
        total += likelihood.count[rows] @ Bernoulli.log_likelihood(likelihood.y[rows, None], f)
    return total
