"""The data that shape the sampler's path. Any values give the same posterior.

stan/functions/geometry.stan has the changes of variables that use them.
"""

from typing import Any

import numpy as np

from .._gaussian.propagation import propagate
from .._gaussian.scale import Scale, settle
from .._gaussian.spectrum import Spectrum
from .._model import Likelihood
from ..priors import Prior

#: An axis along which the data give less of the precision than this is left unrotated.
_INFORMED = 0.1
#: The change of log precision over which drifts and powers are measured.
_STEP = -1.0
_LEAST_INFORMATION = 0.01
#: How soon the generic prior's tails turn exponential, where the data leave them heavy.
_STRETCH = 0.3
#: The evidence levels off, so its peak is put no further than this from the posterior's.
_REACH = 4.0


class Geometry:
    """The approximate posterior at a typical common precision, and at a lower one."""

    def __init__(self, likelihood: Likelihood, prior: Prior) -> None:
        self.scale: Scale = settle(likelihood, *prior._typical_log_alpha())
        sites = self.scale.sites
        lower = propagate(likelihood, np.exp(self.scale.log_alpha + _STEP), sites)
        self.here = Spectrum.of(likelihood, sites)
        self.there = Spectrum.of(likelihood, lower)

    def data(self, name: str) -> dict[str, Any]:
        """The Stan data for the 'rotated' or the 'whitened' geometry."""
        scale, here, there = self.scale, self.here, self.there
        whiten = name == "whitened"
        determined = here.determined(scale.log_alpha)
        informed = determined > _INFORMED
        axes, values = here.V[:, informed], here.values[informed]
        values_there = np.maximum(((there.H @ axes) * axes).sum(axis=0), 1e-300)
        _, centre = here.mean(scale.log_alpha)
        intercepts, moved = there.mean(scale.log_alpha + _STEP)
        gamma = np.clip(here.V**2 @ determined, 0, 1)
        growth = np.expm1(-_STEP / 2)
        information = max(scale.information, abs(scale.slope) / _REACH, _LEAST_INFORMATION)
        intercept_shape = [
            here.centre,
            (intercepts - here.centre - here.slope @ moved) / growth,
            np.log(here.spread),
            np.clip(2 * np.log(here.spread / there.spread) / _STEP, 0, 1),
        ]
        return {
            "whiten": int(whiten),
            "R": informed.sum(),
            "V": axes,
            "lambda": values,
            "kappa": np.clip(np.log(values_there / values) / _STEP, 0, 1),
            "centre": centre,
            "drift": (moved - centre) / growth,
            "H": here.H if whiten else [],
            "h": here.h if whiten else [],
            "gamma": gamma,
            "stretch": 0.01 + _STRETCH * (1 - gamma),
            "log_alpha_hat": scale.log_alpha,
            "estimate": scale.log_alpha + scale.slope / information,
            "information": information,
            "intercept_slope": here.slope,
            "intercept_shape": np.column_stack(intercept_shape),
        }
