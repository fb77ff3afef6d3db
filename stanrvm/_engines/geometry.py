"""The data that shape the sampler's path. Any values give the same posterior.

stan/functions/geometry.stan has the changes of variables that use them.
"""

from typing import Any

import numpy as np

from .._families.regression import Regression
from .._gaussian.normal import inverse_root
from .._gaussian.propagation import propagate
from .._gaussian.scale import Scale, settle
from .._gaussian.spectrum import Spectrum
from .._model import Likelihood
from ..priors import Hierarchical, Prior

#: An axis along which the data give less of the precision than this is left unrotated.
#: In regression the data's share grows as the noise falls, so more are rotated.
_INFORMED, _INFORMED_IN_REGRESSION = 0.1, 0.01
#: The change of log precision over which drifts and powers are measured.
_STEP = -1.0
_LEAST_INFORMATION = 0.01
#: How soon the generic prior's tails turn exponential, where the data leave them heavy.
_STRETCH = 0.3
#: The evidence levels off, so its peak is put no further than this from the posterior's.
_REACH = 4.0
#: Up to this scale of tau, no precision strays far enough for its weight to need squeezing.
_LIGHT_TAU = 0.4


class Geometry:
    """The approximate posterior at a typical common precision, and at a lower one."""

    def __init__(self, likelihood: Likelihood, prior: Prior) -> None:
        self.likelihood = likelihood
        # Squeezing moves a weight's mean, which a regression's data may hold very tightly.
        heavy = isinstance(prior, Hierarchical) and (prior.c or prior.tau_scale > _LIGHT_TAU)
        self.squeeze = bool(heavy) and not isinstance(likelihood.family, Regression)
        self.scale: Scale = settle(likelihood, *prior._typical_log_alpha())
        self.here = self.there = Spectrum.of(likelihood, self.scale.sites)
        if not isinstance(likelihood.family, Regression):
            lower = np.exp(self.scale.log_alpha + _STEP)
            self.there = Spectrum.of(likelihood, propagate(likelihood, lower, self.scale.sites))

    def data(self, name: str) -> dict[str, Any]:
        """The Stan data for the 'rotated' or the 'whitened' geometry."""
        scale, here, whiten = self.scale, self.here, name == "whitened"
        gamma = np.clip(here.V**2 @ here.determined(scale.log_alpha), 0, 1)
        information = max(scale.information, abs(scale.slope) / _REACH, _LEAST_INFORMATION)
        return {
            "whiten": int(whiten),
            "H": here.H if whiten else [],
            "h": here.h if whiten else [],
            "gamma": gamma,
            "squeeze": int(self.squeeze),
            "stretch": 0.01 + _STRETCH * (1 - gamma),
            "log_alpha_hat": scale.log_alpha,
            "estimate": scale.log_alpha + scale.slope / information,
            "information": information,
            **self._axes(),
            **self._intercepts(),
            **self._noise(gamma.sum()),
        }

    def _axes(self) -> dict[str, Any]:
        here, there, log_alpha = self.here, self.there, self.scale.log_alpha
        exact = there is here
        informed = here.determined(log_alpha) > (
            _INFORMED_IN_REGRESSION if exact else _INFORMED
        )
        axes, values = here.V[:, informed], here.values[informed]
        values_there = np.maximum(((there.H @ axes) * axes).sum(axis=0), 1e-300)
        centre, moved = here.mean(log_alpha)[1], there.mean(log_alpha + _STEP)[1]
        if exact:
            centre, moved = (w - axes @ (w @ axes) for w in (centre, moved))
        return {
            "R": informed.sum(),
            "V": axes,
            "lambda": values,
            "kappa": np.clip(np.log(values_there / values) / _STEP, 0, 1),
            "pull": exact * (here.h @ axes),
            "centre": centre,
            "drift": (moved - centre) / np.expm1(-_STEP / 2),
        }

    def _intercepts(self) -> dict[str, Any]:
        here, there = self.here, self.there
        intercepts, moved = there.mean(self.scale.log_alpha + _STEP)
        variances, axes = np.linalg.eigh(here.covariance)
        variances = np.maximum(variances, 1e-15 * variances.max(initial=0))
        widened = np.maximum(((there.covariance @ axes) * axes).sum(axis=0) / variances, 1)
        shape = [
            here.centre,
            (intercepts - here.centre - here.slope @ moved) / np.expm1(-_STEP / 2),
            np.minimum(-np.log(widened) / _STEP, 1),
        ]
        return {
            "intercept_slope": here.slope,
            "intercept_shape": np.column_stack(shape),
            "intercept_root": axes * np.sqrt(variances),
        }

    def _noise(self, determined: float) -> dict[str, Any]:
        """A centre and a root for (log sigma, log(nu - 1))."""
        family, noise = self.likelihood.family, self.scale.sites.noise
        if not isinstance(family, Regression):
            return {"noises": 0, "noise_centre": [0.0, 0.0], "noise_root": np.empty((2, 0))}
        free = max(self.likelihood.count.sum() - determined, 0)
        sampled, precision = family.noise_precision(noise, free)
        root = np.zeros((2, len(sampled)))
        root[sampled] = inverse_root(precision).T
        centre = np.log([noise["sigma"], noise.get("nu", 2) - 1])
        return {"noises": len(sampled), "noise_centre": centre, "noise_root": root}
