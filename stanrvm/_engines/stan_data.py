"""The model, as the data blocks of the Stan programs."""

import os
from typing import Any

import numpy as np

from .._arrays import Array, row_chunks
from .._families.regression import JITTER
from .._model import Likelihood
from ..priors import Generic, Prior

#: Less work than this does not pay for a thread.
_CELLS_A_SHARD = 250_000
_MOST_SHARDS = 16
#: Stan runs a chain faster whole than on two threads.
_FEWEST_SHARDS = 3

Rows = tuple[Array, Array, Array]


def _signs(model: Likelihood) -> Rows:
    return model.phi, 2 * model.y[:, None] - 1, model.count


def _marks(model: Likelihood) -> Rows:
    return model.phi, 1.0 * (model.y[:, None] == np.arange(model.family.outputs)), model.count


def _values(model: Likelihood) -> Rows:
    return model.phi, model.y[:, None], model.count


def _compressed(model: Likelihood) -> Rows:
    """At most one row more than there are columns, with the same sum of squares at any w."""
    triangle: Any = np.empty((0, model.size + 1))
    for rows in row_chunks(*model.phi.shape):
        part = np.column_stack([model.phi[rows], model.y[rows]])
        part *= np.sqrt(model.count[rows, None])
        triangle = np.linalg.qr(np.vstack([triangle, part]), mode="r")
    return triangle[:, :-1], triangle[:, -1:], np.ones(len(triangle))


#: Each family's number in functions/likelihood.stan, and its Phi, Y and count.
_FAMILIES = {
    "bernoulli": (1, _signs),
    "categorical": (2, _marks),
    "gaussian": (3, _compressed),
    "student_t": (4, _values),
}


def program_for(prior: Prior) -> str:
    return "generic" if isinstance(prior, Generic) else "hierarchical"


def model_data(
    likelihood: Likelihood, prior: Prior, remainder: tuple[Array, Array] | None = None
) -> dict[str, Any]:
    """The rows and the priors. `remainder` is H and h for rows thinned away."""
    number, rows = _FAMILIES[likelihood.family.name]
    phi, response, count = rows(likelihood)
    return {
        "family": number,
        "K": likelihood.family.outputs,
        "P": likelihood.intercepts,
        "S": likelihood.shrunk,
        "N": len(phi),
        "Phi": phi,
        "Y": response,
        "count": count,
        "observations": likelihood.count.sum(),
        "jitter": JITTER,
        "thinned": int(remainder is not None),
        "remainder_H": remainder[0] if remainder else [],
        "remainder_h": remainder[1] if remainder else [],
        "intercept_mean": likelihood.intercept_mean,
        "intercept_sd": likelihood.intercept_sd,
        **_prior_data(prior),
    }


def shards(cells: int, chains: int) -> int:
    """Into how many parts a chain's likelihood is cut, each for a thread.

    That changes the draws' rounding, so it depends on the machine and never on how many
    of its cores a fit may use.
    """
    parts = min(cells // _CELLS_A_SHARD, (os.cpu_count() or 1) // chains, _MOST_SHARDS)
    return parts if parts >= _FEWEST_SHARDS else 1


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
