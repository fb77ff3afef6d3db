"""The data that shape the sampler's path. Any values give the same posterior.

stan/functions/geometry.stan has the changes of variables that use them.
"""

from typing import Any

import numpy as np

from ..._approximation.common_precision import maximise_evidence
from ..._approximation.expectation_propagation import propagate
from ..._approximation.normal import inverse_root
from ..._approximation.spectrum import Spectrum
from ..._model.problem import Problem
from ...priors import Hierarchical, Prior
from .line_geometry import LineGeometry

#: An axis along which the data give less of the precision than this is left unrotated.
#: Where the noise has a scale, the data's share grows as that falls, so more are rotated.
_INFORMED, _INFORMED_WITH_SCALE = 0.1, 0.01
#: The change of log precision over which drifts and powers are measured.
_STEP = -1.0
_LEAST_INFORMATION = 0.01
#: How soon the generic prior's tails turn exponential, where the data leave them heavy.
_STRETCH = 0.3
#: The evidence levels off, so its peak is put no further than this from the posterior's.
_FURTHEST_PEAK = 4.0
#: Up to this scale of tau, no precision strays far enough for its weight to need squeezing.
_LIGHT_TAU = 0.4


class Geometry:
    """The approximate posterior at a typical common precision (here) and a lower (there)."""

    def __init__(self, problem: Problem, prior: Prior) -> None:
        self.problem = problem
        # Squeezing moves a weight's mean, which a numeric response may hold very tightly.
        heavy = isinstance(prior, Hierarchical) and (prior.c or prior.tau_scale > _LIGHT_TAU)
        self.squeeze = bool(heavy) and problem.family.has_classes
        self.common = maximise_evidence(problem, *prior._typical_log_alpha())
        self.here = self.there = Spectrum.of(problem, self.common.sites, self.common.log_alpha)
        self.lines = LineGeometry(self.here, problem, prior, self.common.log_alpha)
        #: Whether the sites depend on the noise alone, and not on the prior.
        self.has_scale = problem.family.scale is not None
        if not self.has_scale:
            lower = self.common.log_alpha + _STEP
            sites = propagate(problem, np.exp(lower), self.common.sites)
            self.there = Spectrum.of(problem, sites, lower, self.here.line_centre)

    def data(self, name: str) -> dict[str, Any]:
        """The Stan data for the 'rotated' or the 'whitened' geometry."""
        common, here, whiten = self.common, self.here, name == "whitened"
        gamma = np.clip(here.V**2 @ here.determined(common.log_alpha), 0, 1)
        information = max(
            common.information, abs(common.slope) / _FURTHEST_PEAK, _LEAST_INFORMATION
        )
        axes = self._axes()
        coupling = here.coupling if whiten else axes["V"].T @ here.coupling
        return {
            "whiten": int(whiten),
            "H": here.H if whiten else [],
            "h": here.h if whiten else [],
            "gamma": gamma,
            "squeeze": int(self.squeeze),
            "stretch": 0.01 + _STRETCH * (1 - gamma),
            "log_alpha_hat": common.log_alpha,
            "estimate": common.log_alpha + common.slope / information,
            "information": information,
            **axes,
            **self.lines.data(),
            "line_coupling": coupling,
            **self._fixed(),
            **self._auxiliary(gamma.sum() + self.lines.determined),
        }

    def _axes(self) -> dict[str, Any]:
        here, there, log_alpha = self.here, self.there, self.common.log_alpha
        least = _INFORMED_WITH_SCALE if self.has_scale else _INFORMED
        informed = here.determined(log_alpha) > least
        axes, values = here.V[:, informed], here.values[informed]
        values_there = np.maximum(((there.H @ axes) * axes).sum(axis=0), 1e-300)
        centre, moved = here.mean(log_alpha)[1], there.mean(log_alpha + _STEP)[1]
        pull = np.zeros(len(values))
        if self.has_scale:
            pull = here.h @ axes
            centre, moved = (w - axes @ (w @ axes) for w in (centre, moved))
        return {
            "R": int(informed.sum()),
            "V": axes,
            "lambda": values,
            "kappa": np.clip(np.log(values_there / values) / _STEP, 0, 1),
            "pull": pull,
            "centre": centre,
            "drift": (moved - centre) / np.expm1(-_STEP / 2),
        }

    def _fixed(self) -> dict[str, Any]:
        here, there = self.here, self.there
        fixed, shrunk = there.mean(self.common.log_alpha + _STEP)
        variances, axes = np.linalg.eigh(here.covariance)
        variances = np.maximum(variances, 1e-15 * variances.max(initial=0))
        widened = np.maximum(((there.covariance @ axes) * axes).sum(axis=0) / variances, 1)
        return {
            "fixed_centre": here.centre,
            "fixed_drift": (fixed - here.centre - here.slope @ np.r_[shrunk, here.line_centre])
            / np.expm1(-_STEP / 2),
            "fixed_slope": here.slope,
            "fixed_kappa": np.minimum(-np.log(widened) / _STEP, 1),
            "fixed_root": axes * np.sqrt(variances),
        }

    def _auxiliary(self, determined: float) -> dict[str, Any]:
        """A centre and a root for the unconstrained auxiliary parameters."""
        family, aux = self.problem.family, self.common.sites.aux
        freedom = max(self.problem.count.sum() - determined, 0)
        root = np.zeros((len(family.auxiliary), len(family.inferred)))
        inferred = [family.auxiliary.index(each) for each in family.inferred]
        root[inferred] = inverse_root(family.aux_precision(aux, freedom)).T
        powers = np.array([-2.0 if each.is_scale else 0.0 for each in family.auxiliary])
        return {
            "I": len(inferred),
            "aux_centre": [
                float(each.unconstrained(aux[each.name])) for each in family.auxiliary
            ],
            "aux_root": root,
            "aux_power": powers @ root,
        }
