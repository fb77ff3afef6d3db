"""The data that shape the sampler's path. Any values give the same posterior.

stan/functions/geometry.stan has the changes of variables that use them.
"""

from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ..._approximation.common_precision import best_precision, by_evidence
from ..._approximation.draws import aux_normal
from ..._approximation.expectation_propagation import propagate
from ..._approximation.normal import condition
from ..._approximation.spectrum import Spectrum
from ..._model.problem import Problem
from ..._support.arrays import Array
from ...priors import Hierarchical, Prior
from .group_geometry import correlation_geometry, group_geometry

#: An axis along which the data give less of the precision than this is left unrotated. Its
#: sd is then 0.84 at least, which costs the sampler less than rotating it would.
#: Where the noise has a scale, the data's share grows as that falls, so more are rotated.
_INFORMED, _INFORMED_WITH_SCALE = 0.3, 0.01
#: The change of log precision over which drifts and powers are measured.
_STEP = -1.0
#: A floor on the evidence's precision about the common log precision: an sd of 10.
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
        self.common = best_precision(by_evidence(problem), *prior._typical_log_alpha())
        self.sites = self.common.sites_for(problem)
        self.here = self.there = Spectrum.of(problem, self.sites)
        self.normal = condition(problem, np.exp(self.common.log_alpha), self.sites)
        #: Whether the sites depend on the noise alone, and not on the prior.
        self.has_scale = problem.family.scale is not None
        if not self.has_scale:
            lower = self.common.log_alpha + _STEP
            sites = propagate(problem, np.exp(lower), self.sites).sites
            self.there = Spectrum.of(problem, sites)

    def data(self, name: str) -> dict[str, Any]:
        """The Stan data for the 'rotated' or the 'whitened' geometry."""
        common, here, whiten = self.common, self.here, name == "whitened"
        gamma = np.clip(here.V**2 @ here.determined(common.log_alpha), 0, 1)
        information = max(
            common.information, abs(common.slope) / _FURTHEST_PEAK, _LEAST_INFORMATION
        )
        fixed, noise = self._fixed(), self.problem.noise
        return {
            "whiten": int(whiten),
            "H": here.H if whiten else [],
            "h": here.h if whiten else [],
            "determined": gamma,
            "squeeze": int(self.squeeze),
            "stretch": 0.01 + _STRETCH * (1 - gamma),
            "log_alpha_hat": common.log_alpha,
            "estimate": common.log_alpha + common.slope / information,
            "information": information,
            **self._axes(),
            **fixed,
            **self._auxiliary(fixed["fixed_root"]),
            "v_centre": noise.mode if noise else [],
            "v_root": noise.root.T if noise else [],
            **group_geometry(self.normal.groups, fixed["fixed_root"]),
            **correlation_geometry(self.problem, np.exp(common.log_alpha)),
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
            "fixed_drift": (fixed - here.centre - here.slope @ shrunk) / np.expm1(-_STEP / 2),
            "fixed_slope": here.slope,
            "fixed_kappa": np.minimum(-np.log(widened) / _STEP, 1),
            "fixed_root": axes * np.sqrt(variances),
        }

    def _auxiliary(self, fixed_root: Array) -> dict[str, Any]:
        """A centre and a root for the unconstrained auxiliary parameters, the sds included."""
        problem, normal, sites = self.problem, self.normal, self.sites
        joint = aux_normal(problem, np.exp(self.common.log_alpha), sites.aux, normal)
        every = (*problem.family.auxiliary, *problem.group_sds)
        modes = [sites.aux[parameter.name] for parameter in problem.family.auxiliary]
        modes += list(normal.groups.precision.sd) if normal.groups else []
        sds = normal.log_group_sd_errors()
        is_inferred = np.array([parameter.known is None for parameter in every], bool)
        root = np.zeros((len(every), is_inferred.sum()))
        root[is_inferred] = block_diag(joint.root.T, np.diag(sds))
        # The fixed-prior weights' own part of the slope: the rest follows the shrunk ones.
        fixed, shrunk = np.split(joint.slope @ joint.root.T, [problem.fixed])
        by_aux = np.linalg.solve(fixed_root, fixed - self.here.slope @ shrunk)
        return {
            "I": root.shape[1],
            "aux_centre": [
                float(a.unconstrained(v)) for a, v in zip(every, modes, strict=True)
            ],
            "aux_root": root,
            "aux_power": np.array([-2.0 if parameter.is_spread else 0.0 for parameter in every])
            @ root,
            "fixed_by_aux": np.pad(by_aux, ((0, 0), (0, len(sds)))),
        }
