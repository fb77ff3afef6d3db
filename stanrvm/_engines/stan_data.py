"""The data blocks of the Stan programs: the model, and the geometry to sample it in."""

from typing import Any

import numpy as np

from .._gaussian.spectrum import Spectrum, settle
from .._model import Likelihood
from ..priors import Generic, Prior

#: An axis along which the data give less of the precision than this is left unrotated.
_INFORMED = 0.05


def program_for(prior: Prior) -> str:
    return "generic" if isinstance(prior, Generic) else "hierarchical"


def model_data(likelihood: Likelihood, prior: Prior) -> dict[str, Any]:
    """All that defines the posterior."""
    phi, y, once = likelihood.phi, likelihood.y, likelihood.count == 1
    return {
        "P": likelihood.intercepts,
        "S": likelihood.shrunk,
        "N": once.sum(),
        "Phi": phi[once],
        "y": y[once].astype(int),
        "N_counted": (~once).sum(),
        "Phi_signed": phi[~once] * (2 * y[~once, None] - 1),
        "count": likelihood.count[~once],
        "intercept_mean": likelihood.intercept_mean,
        "intercept_sd": likelihood.intercept_sd,
        **_prior_data(prior),
    }


def _prior_data(prior: Prior) -> dict[str, Any]:
    if isinstance(prior, Generic):
        return {"a": prior.a, "b": prior.b}
    return {
        "mu_is_uniform": int(prior.mu_bounds is not None),
        "mu_prior": prior.mu_bounds or (prior.mu_mean, prior.mu_sd),
        "tau_is_gamma": int(prior.c is not None),
        "c": prior.c or 1.0,
        "d": prior.d or 1.0,
        "tau_scale": prior.tau_scale,
    }


def approximate(likelihood: Likelihood, prior: Prior) -> tuple[float, Spectrum]:
    """A typical common log precision, and the likelihood's approximation there."""
    log_alpha, sites = settle(likelihood, *prior._typical_log_alpha())
    return log_alpha, Spectrum.of(likelihood, sites)


def geometry_data(log_alpha: float, spectrum: Spectrum, geometry: str) -> dict[str, Any]:
    """All that shapes the sampler's path. Any values give the same posterior."""
    whiten = geometry == "whitened"
    determined = spectrum.determined(log_alpha)
    informed = determined > _INFORMED
    return {
        "whiten": int(whiten),
        "R": informed.sum(),
        "V": spectrum.V[:, informed],
        "lambda": spectrum.values[informed],
        "H": spectrum.H if whiten else [],
        "h": spectrum.h,
        "gamma": np.clip(spectrum.V**2 @ determined, 0, 1),
        "log_alpha_hat": log_alpha,
        "information": 0.5 * determined @ determined,
        "intercept_centre": spectrum.centre,
        "intercept_slope": spectrum.slope,
        "intercept_spread": spectrum.spread,
    }
