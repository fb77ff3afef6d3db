"""Metropolis moves that hand one column's weight to another.

Under a heavy-tailed prior with a tiny scale, such as the paper's generic one, a single
large weight carries the fit, and any of many near-equal columns can hold it. Those are
separate modes, which a sampler crosses too rarely. Both priors treat the shrunk columns
alike, so a plain exchange is accepted on the likelihood alone. Each move leaves
the posterior unchanged, and so can be applied to finished draws.
"""

import numpy as np

from .._model.diagnostics import SMALLEST_ESS
from .._model.posterior import Draws, Posterior
from .._model.problem import Problem
from ..priors import Generic, Prior

#: Proposals in a round, for each column: enough that nearly every column takes part in one.
_MOVES_A_COLUMN = 3
#: A move picks the most extreme weight of its sign this often, and so on inwards.
_FIRST_PROBABILITY = 0.8
#: The sd of the log of a proposal's random factor, which lets a weight change its size too.
_JITTER = 0.4
#: A bound on the time that the rounds may take.
_MOST_ROUNDS = 12
#: A round that raises the least ESS by a smaller factor is not worth repeating.
_LEAST_GAIN = 1.05
#: The likelihood terms that all rounds may evaluate: some tens of seconds' work.
_MOST_CELLS = 1e9


def mixed(problem: Problem, prior: Prior, posterior: Posterior, seed: int) -> Posterior:
    """Apply rounds of exchange moves to a posterior, for as long as it has not mixed and they
    help.

    They are for the raw basis, since decorrelated columns cannot stand in for each other,
    and for a family with one output and no auxiliary parameter.
    """
    size = len(posterior.draws.pooled_w)
    cells = _MOVES_A_COLUMN * problem.phi.size * size
    applies = not problem.fixed and problem.family.outputs == 1 and not problem.family.auxiliary
    rounds = min(int(_MOST_CELLS // cells), _MOST_ROUNDS) if applies else 0
    method = f"{posterior.method}, then exchange moves"
    rng = np.random.default_rng(seed)
    for turn in range(rounds):
        before = posterior.diagnostics
        if before.mixed or (turn and size < SMALLEST_ESS):
            break
        posterior = posterior.with_draws(
            exchanged(problem, prior, posterior.draws, rng), method
        )
        if not posterior.diagnostics.min_ess > _LEAST_GAIN * before.min_ess:
            break
    return posterior


def exchanged(problem: Problem, prior: Prior, draws: Draws, rng: np.random.Generator) -> Draws:
    """Every draw after its own run of moves.

    A move swaps the weight of a given rank with a column taken at random. Under the
    generic prior it also rescales that weight by the columns' sizes, keeping alpha w^2,
    since the column of ones does with a small weight what a kernel column does with a
    large one; and some moves only rescale. A move that would change the rank is refused.
    So the same rank and the first column undo any move, and the proposal is symmetric.
    """
    size = problem.shrunk
    w, alpha = draws.pooled_w.copy(), draws.alpha.reshape(-1, size).copy()
    columns = np.ascontiguousarray(problem.phi.T)
    mass = np.abs(columns).mean(axis=1)
    f = w @ columns
    current = problem.log_likelihood(f)
    by_rank = np.argsort(w, axis=1)
    rank_of = np.argsort(by_rank, axis=1)
    draw = np.arange(len(w))
    for move in range(_MOVES_A_COLUMN * size):
        rank = (rng.geometric(_FIRST_PROBABILITY, len(w)) - 1) % size
        rank = rank if move % 2 else size - 1 - rank
        i, j = by_rank[draw, rank], rng.integers(size, size=len(w))
        scale, log_ratio = np.ones(len(w)), np.zeros(len(w))
        if isinstance(prior, Generic):
            j = i if move % 5 == 0 else j
            scale = mass[i] / mass[j] * rng.lognormal(0, _JITTER, len(w))
            log_ratio = prior.b * alpha[draw, i] * (1 - scale**-2) - 2 * prior.a * np.log(scale)
        old, new = w[draw, i], scale * w[draw, i]
        below = w[draw, by_rank[draw, np.maximum(rank - 1, 0)]]
        above = w[draw, by_rank[draw, np.minimum(rank + 1, size - 1)]]
        log_ratio[(rank > 0) & (new < below) | (rank < size - 1) & (new > above)] = -np.inf
        other = np.where(i == j, new, w[draw, j])
        trial = f + (new - other)[:, None] * columns[j] + (other - old)[:, None] * columns[i]
        proposed = problem.log_likelihood(trial)
        at = np.flatnonzero(proposed - current + log_ratio > -rng.exponential(size=len(w)))
        f[at], current[at], i, j = trial[at], proposed[at], i[at], j[at]
        w[at, i], alpha[at, i] = new[at], alpha[at, i] / scale[at] ** 2
        for table in (w, alpha, rank_of):
            table[at, i], table[at, j] = table[at, j], table[at, i]
        by_rank[at, rank_of[at, i]], by_rank[at, rank_of[at, j]] = i, j
    return Draws(w.reshape(draws.w.shape), alpha.reshape(draws.alpha.shape), draws.scalars)
