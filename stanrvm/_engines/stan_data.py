"""The model, as the data blocks of the Stan programs."""

from typing import Any

from .._arrays import Array
from .._model import Likelihood
from ..priors import Generic, Prior

#: Less work than this does not pay for a thread. Shards never depend on the cores.
_CELLS_A_SHARD = 150_000
_MOST_SHARDS = 16


def program_for(prior: Prior) -> str:
    return "generic" if isinstance(prior, Generic) else "hierarchical"


def model_data(
    likelihood: Likelihood, prior: Prior, remainder: tuple[Array, Array] | None = None
) -> dict[str, Any]:
    """All that defines the density. `remainder` is H and h for rows thinned away."""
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
        "shards": min(max(phi.size // _CELLS_A_SHARD, 1), _MOST_SHARDS),
        "thinned": int(remainder is not None),
        "remainder_H": remainder[0] if remainder else [],
        "remainder_h": remainder[1] if remainder else [],
        "intercept_mean": likelihood.intercept_mean,
        "intercept_sd": likelihood.intercept_sd,
        **_prior_data(prior),
    }


def _prior_data(prior: Prior) -> dict[str, Any]:
    if isinstance(prior, Generic):
        return {"a": prior.a, "b": prior.b}
    return {
        "mu_is_uniform": int(prior.mu_bounds is not None),
        "mu_prior": list(prior.mu_bounds or (prior.mu_mean, prior.mu_sd)),
        "tau_is_gamma": int(prior.c is not None),
        "c": prior.c or 1.0,
        "d": prior.d or 1.0,
        "tau_scale": prior.tau_scale,
    }
