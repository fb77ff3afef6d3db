"""Updating all the sites together, at fixed prior precisions."""

import numpy as np

from .._arrays import Array
from .._model import Likelihood, Sites
from .normal import condition
from .sites import matcher

_DAMPING, _LEAST_DAMPING = 0.7, 0.3
_TOLERANCE = 0.02


def propagate(
    likelihood: Likelihood, alpha: Array | float, sites: Sites | None = None, sweeps: int = 20
) -> Sites:
    """Sweep until the sites settle."""
    rule, count = matcher(likelihood), likelihood.count
    sites = sites or likelihood.start or rule.first()
    damping, before = _DAMPING, np.zeros(sites.shift.size)
    for _ in range(sweeps):
        new = rule.matched(sites, *condition(likelihood, alpha, sites).marginals(likelihood))
        step = (count * (new.shift - sites.shift).T).ravel()
        # Many near-equal rows push the same way at once, overshoot, and swing back.
        if step @ before < -0.5 * before @ before < 0:
            damping = max(damping * 0.7, _LEAST_DAMPING)
        before, size = step, (count @ np.abs(new.shift)).sum()
        # A regression's sites follow from its noise, and do not swing.
        share = 1.0 if new.noise else damping
        sites = Sites(
            sites.precision + share * (new.precision - sites.precision),
            sites.shift + share * (new.shift - sites.shift),
            new.noise,
        )
        if np.abs(step).sum() <= _TOLERANCE * size:
            break
    return sites


def log_evidence(likelihood: Likelihood, alpha: Array | float, sites: Sites) -> float:
    """The approximate log probability of the responses, the weights integrated out."""
    normal = condition(likelihood, alpha, sites)
    gaps = matcher(likelihood).gaps(sites, *normal.marginals(likelihood))
    fixed = (likelihood.intercept_mean / likelihood.intercept_sd) ** 2
    return normal.log_mass - 0.5 * fixed.sum() + likelihood.count @ gaps
