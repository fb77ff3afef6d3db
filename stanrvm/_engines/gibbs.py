"""Algorithms 2 and 3 of Wang, Sun and He: Gibbs sampling, with all chains in step."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from tqdm.auto import tqdm

from .._arrays import Array
from .._errors import RVMValueError
from .._model import Likelihood
from ..priors import Generic, Hierarchical, Prior
from . import exchange
from .conditionals import Hierarchy, Rng, draw_alpha, draw_w
from .posterior import Draws, Posterior
from .settings import Settings

#: The paper's B = 500 and T = 5000.
_WARMUP, _DRAWS = 500, 4_500
#: A Polya-Gamma draw takes time in proportion to its count.
_MOST_OBSERVATIONS = 100_000

Sweep = tuple[Array, Array, dict[str, Array]]


def fit(likelihood: Likelihood, prior: Prior, settings: Settings) -> Posterior:
    """Sample the same posterior as the Stan programs, with no CmdStan."""
    settings.allow_control("gibbs", ())
    count = likelihood.count
    if (count != np.round(count)).any() or count.sum() > _MOST_OBSERVATIONS:
        raise RVMValueError(
            "engine='gibbs' needs whole-number weights, and at most "
            f"{_MOST_OBSERVATIONS:,} rows once they are counted. Use engine='nuts'."
        )
    warmup, length = settings.warmup or _WARMUP, settings.draws or _DRAWS
    rng = np.random.default_rng(settings.seed)
    start = prior._typical_log_alpha()[0] + rng.uniform(-1, 1, settings.chains)
    if isinstance(prior, Generic):
        sweeps = _algorithm_2(likelihood, prior, start, rng)
    else:
        sweeps = _algorithm_3(likelihood, prior, start, rng)
    total = warmup + length
    with tqdm(islice(sweeps, total), "Gibbs", total, disable=not settings.bars) as shown:
        timely = settings.deadline.watching(shown)
        w, alpha, scalars = zip(*islice(timely, warmup, None), strict=True)
    by_name = {name: np.stack([s[name] for s in scalars], 1) for name in scalars[0]}
    posterior = Posterior.sampled(
        Draws(np.stack(w, 1), np.stack(alpha, 1), by_name),
        f"Gibbs with Polya-Gamma draws, {warmup:,} + {length:,} iterations",
    )
    return exchange.mixed(likelihood, prior, posterior, (settings.seed + 1) % 2**32)


def _algorithm_2(
    likelihood: Likelihood, prior: Generic, start: Array, rng: Rng
) -> Iterator[Sweep]:
    w = np.zeros((len(start), likelihood.phi.shape[1]))
    alpha = np.exp(start)[:, None] * np.ones(likelihood.shrunk)
    while True:
        w = draw_w(likelihood, w, alpha, rng)
        alpha = draw_alpha(prior, w[:, likelihood.intercepts :], rng)
        yield w, alpha, {}


def _algorithm_3(
    likelihood: Likelihood, prior: Hierarchical, start: Array, rng: Rng
) -> Iterator[Sweep]:
    chains = len(start)
    w = np.zeros((chains, likelihood.phi.shape[1]))
    mu = np.clip(start, *prior.mu_bounds) if prior.mu_bounds else start
    eta = mu[:, None] + 0.1 * rng.normal(size=(chains, likelihood.shrunk))
    state = Hierarchy(prior, eta, mu, rng.uniform(0.1, 0.9, chains), np.full(chains, 0.1))
    while True:
        w = draw_w(likelihood, w, np.exp(state.eta), rng)
        state.update(w[:, likelihood.intercepts :], rng)
        w = state.rescale(likelihood, w, rng)
        yield w, np.exp(state.eta), {"mu": state.mu, "rho": state.rho, "tau": state.tau}
