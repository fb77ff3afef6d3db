"""Metropolis moves that hand one column's weight to another.

Under a heavy-tailed prior with a tiny scale, such as the paper's generic one, a single
large weight carries the fit, and any of many near-equal columns can hold it. Those are
separate modes, which a sampler crosses too rarely. Both priors treat the shrunk columns
alike, so exchanging two of them is accepted on the likelihood alone. Each move leaves
the posterior unchanged, and so can be applied to finished draws.
"""

import numpy as np

from .._families import Bernoulli
from .._model import Likelihood
from .posterior import Draws, Posterior

_MOVES_A_COLUMN = 3
#: A move picks the largest weight this often, the next largest half as often, and so on.
_FIRST_CHANCE = 0.5
_MOST_CELLS = 3e8


def mixed(likelihood: Likelihood, posterior: Posterior, seed: int) -> Posterior:
    """`posterior`; after exchange moves if it has not mixed and they take only seconds.

    They are for the raw basis. Decorrelated columns cannot stand in for each other.
    """
    cells = _MOVES_A_COLUMN * likelihood.phi.size * len(posterior.draws.pooled_w)
    if posterior.diagnostics.mixed or likelihood.intercepts or cells > _MOST_CELLS:
        return posterior
    draws = exchanged(likelihood, posterior.draws, seed)
    return posterior.with_draws(draws, f"{posterior.method}, then exchange moves")


def exchanged(likelihood: Likelihood, draws: Draws, seed: int) -> Draws:
    """Every draw after its own run of moves.

    A move swaps the weight of a given rank in size with a column taken at random. The
    same rank and the first column undo it, so the proposal is symmetric.
    """
    rng = np.random.default_rng(seed)
    first, size = likelihood.intercepts, likelihood.shrunk
    w, alpha = draws.pooled_w.copy(), draws.alpha.reshape(-1, size).copy()
    shrunk, columns = w[:, first:], np.ascontiguousarray(likelihood.phi[:, first:].T)
    f = w @ likelihood.phi.T
    current = Bernoulli.log_likelihood(likelihood.y, f) @ likelihood.count
    by_rank = np.argsort(-np.abs(shrunk), axis=1)
    rank_of = np.argsort(by_rank, axis=1)
    each = np.arange(len(w))
    for _ in range(_MOVES_A_COLUMN * size):
        rank = (rng.geometric(_FIRST_CHANCE, len(w)) - 1) % size
        i, j = by_rank[each, rank], rng.integers(size, size=len(w))
        moved = (shrunk[each, i] - shrunk[each, j])[:, None]
        proposed_f = f + moved * (columns[j] - columns[i])
        proposed = Bernoulli.log_likelihood(likelihood.y, proposed_f) @ likelihood.count
        at = np.flatnonzero(proposed - current > -rng.exponential(size=len(w)))
        f[at], current[at], i, j = proposed_f[at], proposed[at], i[at], j[at]
        for table in (shrunk, alpha, rank_of):
            table[at, i], table[at, j] = table[at, j], table[at, i]
        by_rank[at, rank_of[at, i]], by_rank[at, rank_of[at, j]] = i, j
    return Draws(w.reshape(draws.w.shape), alpha.reshape(draws.alpha.shape), draws.scalars)
