"""Draws of one parameter from its prior."""

import numpy as np

from .._arrays import Array
from .._basis.basis import Basis
from .._design.design import Design
from .._families.regression import NU_RATE, NU_SHAPE
from .._model import INTERCEPT_SD
from .._units import Units
from ..priors import Generic, Prior
from .parameters import output_names

_SIZE = 40_000


def intercept_prior(design: Design, basis: Basis) -> tuple[Array, float]:
    """Each intercept's mean, and their sd, in the response's units."""
    rows, family = design.rows, design.family
    units = Units.of(rows, family, centred=not basis.is_raw)
    return units.origin + family.base_link(rows.y, rows.weight), INTERCEPT_SD * units.unit


def prior_draws(name: str, prior: Prior, design: Design, basis: Basis) -> Array:
    """`name` is as in the table of draws."""
    rng, (means, sd) = np.random.default_rng(0), intercept_prior(design, basis)
    intercepts = [f"w[0,{output}]" for output in output_names(design.response)] or ["w[0]"]
    if name in intercepts and not basis.is_raw:
        return rng.normal(means[intercepts.index(name)], sd, _SIZE)
    draws = _precisions(prior, rng)
    draws["w"] = rng.normal(0, np.maximum(draws["alpha"], 1e-300) ** -0.5)
    draws["sigma"] = rng.exponential(sd / INTERCEPT_SD, _SIZE)
    draws["nu"] = 1 + rng.gamma(NU_SHAPE, 1 / NU_RATE, _SIZE)
    return draws[name.partition("[")[0]]


def _precisions(prior: Prior, rng: np.random.Generator) -> dict[str, Array]:
    if isinstance(prior, Generic):
        return {"alpha": rng.gamma(prior.a, 1 / (prior.b or 1), _SIZE)}
    mu = rng.normal(prior.mu_mean or 0, prior.mu_sd, _SIZE)
    if prior.mu_bounds:
        mu = rng.uniform(*prior.mu_bounds, _SIZE)
    tau = np.abs(rng.normal(0, prior.tau_scale, _SIZE))
    if prior.c and prior.d:
        tau = np.maximum(rng.gamma(prior.c, 1 / prior.d, _SIZE), 1e-300) ** -0.5
    alpha = np.exp(np.clip(rng.normal(mu, tau), -600, 600))
    return {"mu": mu, "rho": rng.random(_SIZE), "tau": tau, "alpha": alpha}
