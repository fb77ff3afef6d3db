"""Updates that start from every weight and re-estimate all the precisions at once.

Each iteration is a Newton step on the weights and then new precisions: Algorithm 1 of
Wang, Sun and He. It costs the cube of the weights that are left.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._support.arrays import Array
from .laplace import Laplace

#: A column is pruned once its prior precision is this many times what its data can give.
_PRUNED = 1e6
#: EM raises a useless weight's precision only linearly, so it is pruned from this gamma.
_FAINT = 0.01

Rule = Callable[[Array, Array, Array], Array]


def direct(w: Array, variance: Array, alpha: Array) -> Array:
    """alpha = gamma / w^2, (2.10)."""
    with np.errstate(divide="ignore"):
        return np.maximum(1 - alpha * variance, 1e-12) / w**2


def em(w: Array, variance: Array, alpha: Array) -> Array:
    """alpha = 1 / E[w^2]; infinite once it is large and the evidence still rises with it."""
    gamma = 1 - alpha * variance
    return np.where((gamma < _FAINT) & (w**2 < gamma * variance), np.inf, 1 / (w**2 + variance))


def iterations(rule: Rule, model: Laplace, tolerance: float) -> Iterator[bool]:
    """Update every precision at once.

    After each step, yield whether nothing moved by `tolerance`.
    """
    problem, first = model.problem, model.first
    w = np.concatenate([model.w, np.zeros(problem.shrunk)])
    model.use(np.arange(len(w)), w, np.ones(problem.shrunk))
    information = np.repeat(problem.count @ problem.phi**2, model.family.outputs)
    while True:
        before = model.w
        model.climb(model.expand())
        alpha = rule(model.w[first:], model.variance[first:], model.alpha)
        most = model.family.largest_curvature(problem.y, problem.row_aux(model.aux))
        alive = alpha <= _PRUNED * np.maximum(most * information[model.active[first:]], 1e-12)
        moves: list[Any] = [
            model.w - before,
            np.log(alpha / model.alpha),
            [model.update_aux()],
        ]
        kept = np.concatenate([np.ones(first, bool), alive])
        model.use(model.active[kept], model.w[kept], alpha[alive])
        model.expand()
        yield bool(alive.all() and np.abs(np.concatenate(moves)).max() < tolerance)
