"""Algorithms 2 and 3 of Wang, Sun and He: Gibbs sampling, with all chains in step.

The paper draws one weight at a time by adaptive rejection, which mixes slowly on collinear
columns. Here all are drawn at once by Polya-Gamma augmentation, and eta and rho by slice
sampling. Algorithm 3 also redraws mu, tau and rho in non-centred form, since its own steps
hardly move them when tau is small.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from tqdm.auto import tqdm

from ..._families.family import Family
from ..._model.posterior import Draws, Posterior
from ..._model.problem import Problem
from ..._support.arrays import Array
from ..._support.errors import RVMValueError
from ...priors import Generic, Hierarchical, Prior
from .. import exchange
from ..settings import Settings
from .conditionals import Hierarchy, Rng, draw_alpha, draw_w

#: The paper's B = 500 and T = 5000.
_WARMUP, _DRAWS = 500, 4_500
#: A Polya-Gamma draw takes time in proportion to its count.
_MOST_OBSERVATIONS = 100_000

Sweep = tuple[Array, Array, dict[str, Array]]


def can_fit(family: Family) -> bool:
    return family.is_logistic


def check_weights(count: Array) -> None:
    if (count != np.round(count)).any() or count.sum() > _MOST_OBSERVATIONS:
        raise RVMValueError(
            "engine='gibbs' needs whole-number weights, and at most "
            f"{_MOST_OBSERVATIONS:,} rows once they are counted. Use engine='nuts'."
        )


def fit(problem: Problem, prior: Prior, settings: Settings) -> Posterior:
    """Sample the same posterior as the Stan programs, with no CmdStan."""
    warmup, length = settings.warmup or _WARMUP, settings.draws or _DRAWS
    rng = np.random.default_rng(settings.seed)
    start = prior._typical_log_alpha()[0] + rng.uniform(-1, 1, settings.chains)
    if not problem.shrunk:  # No hyperparameter has anything to govern.
        sweeps = _algorithm_2(problem, Generic(b=1.0), start, rng)
    elif isinstance(prior, Generic):
        sweeps = _algorithm_2(problem, prior, start, rng)
    else:
        sweeps = _algorithm_3(problem, prior, start, rng)
    total = warmup + length
    with tqdm(islice(sweeps, total), "Gibbs", total, disable=not settings.bars) as shown:
        timely = settings.deadline.watching(shown)
        w, alpha, scalars = zip(*islice(timely, warmup, None), strict=True)
    by_name = {name: np.stack([s[name] for s in scalars], 1) for name in scalars[0]}
    posterior = Posterior.sampled(
        Draws(np.stack(w, 1), np.stack(alpha, 1), by_name),
        f"Gibbs with Polya-Gamma draws, {warmup:,} + {length:,} iterations",
    )
    return exchange.mixed(problem, prior, posterior, (settings.seed + 1) % 2**32)


def _algorithm_2(problem: Problem, prior: Generic, start: Array, rng: Rng) -> Iterator[Sweep]:
    w = np.zeros((len(start), problem.phi.shape[1]))
    alpha = np.exp(start)[:, None] * np.ones(problem.shrunk)
    while True:
        w = draw_w(problem, w, alpha, rng)
        alpha = draw_alpha(prior, w[:, problem.fixed :], rng)
        yield w, alpha, {}


def _algorithm_3(
    problem: Problem, prior: Hierarchical, start: Array, rng: Rng
) -> Iterator[Sweep]:
    chains = len(start)
    w = np.zeros((chains, problem.phi.shape[1]))
    mu = np.clip(start, *prior.mu_bounds) if prior.mu_bounds else start
    eta = mu[:, None] + 0.1 * rng.normal(size=(chains, problem.shrunk))
    eta += np.log(problem.prior(1.0)[0][problem.fixed :])
    rho, tau = rng.uniform(0.1, 0.9, chains), np.full(chains, 0.1)
    state = Hierarchy(prior, eta, mu, rho, tau)
    while True:
        w = draw_w(problem, w, np.exp(state.eta), rng)
        state.update(w[:, problem.fixed :], rng)
        w = state.rescale(problem, w, rng)
        yield w, np.exp(state.eta), {"mu": state.mu, "rho": state.rho, "tau": state.tau}
