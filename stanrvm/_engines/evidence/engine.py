"""The evidence engine: run an update to its end, and lay the result out as a Posterior."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from ..._approximation.draws import aux_draws, deviations
from ..._model.posterior import Draws, Posterior, Trace
from ..._model.problem import Problem
from ..._support import limits
from ..._support.arrays import Array
from ..._support.errors import RVMValueError
from ..._support.progress import checkpoint
from ...priors import Prior
from ..settings import Settings
from . import sequential, simultaneous
from .laplace import Laplace, State

CONTROLS = ("update", "iterations", "tolerance")
_ITERATIONS = 5_000
_TOLERANCE = 1e-3
_DRAWS = 1_000
#: A run has not settled while a Newton step could still gain half this in log posterior.
_NEAR_MODE = 0.01
#: The charge for fitted precisions leaves at least this share of the degrees of freedom.
_LEAST_FREE = 0.25
#: About this many rows, at most, estimate the columns' correlations.
_COMPARED_ROWS = 1_000

_UPDATES: dict[str, tuple[str, Callable[[Laplace, float], Iterator[bool]]]] = {
    "sequential": ("Sequential add, delete and re-estimate", sequential.iterations),
    "direct": ("Direct re-estimation", partial(simultaneous.iterations, simultaneous.direct)),
    "em": ("Expectation-maximisation", partial(simultaneous.iterations, simultaneous.em)),
}


@dataclass(frozen=True)
class _Run:
    model: Laplace
    states: list[State]
    settled: bool
    #: For each weight of this run's model, its position among the whole model's.
    positions: Array


def fit(problem: Problem, prior: Prior, settings: Settings) -> Posterior:
    """The precisions have no prior. Except on the raw basis, unused columns are dropped."""
    update = settings.control.get("update", "sequential")
    parts = problem.independent_parts()
    if update != "sequential" and parts[0].size > limits.WEIGHTS:
        raise RVMValueError(
            f"The {update!r} update starts from all {parts[0].size:,} weights; the limit is "
            f"{limits.WEIGHTS:,}. Use the 'sequential' update, or a smaller basis=."
        )
    runs = [
        _run(part, _UPDATES[update][1], settings, np.arange(k, problem.size, len(parts)))
        for k, part in enumerate(parts)
    ]
    outputs, first = problem.family.outputs, problem.fixed
    columns = np.arange(problem.phi.shape[1])
    if first:
        columns = np.unique(np.hstack([r.positions[r.model.active] for r in runs]) // outputs)
    kept = (columns[:, None] * outputs + np.arange(outputs)).ravel()
    trace = _trace(runs, kept, first)
    posterior = Posterior.approximate(
        _draws(runs, kept, first, settings),
        f"{_UPDATES[update][0]}, {len(trace.size):,} iterations",
        settled=all(run.settled for run in runs),
    )
    return replace(posterior, trace=trace, columns=columns if first else None)


def _run(
    problem: Problem,
    update: Callable[[Laplace, float], Iterator[bool]],
    settings: Settings,
    positions: Array,
) -> _Run:
    model, states, settled = Laplace(problem), [], False
    steps = update(model, settings.control.get("tolerance", _TOLERANCE))
    most = settings.control.get("iterations", _ITERATIONS)
    with settings.stage("Maximising the evidence"):
        for settled in islice(steps, most):
            checkpoint()
            states.append(model.state())
            if settled:
                break
    model.find_mode(1e-12)
    return _Run(model, states, settled and model.shortfall < _NEAR_MODE, positions)


def _places(run: _Run, active: Array, kept: Array) -> tuple[Array, Array]:
    """Which of these weights are among the kept ones, and where."""
    wanted = run.positions[active]
    at = np.minimum(np.searchsorted(kept, wanted), len(kept) - 1)
    found = kept[at] == wanted
    return found, at[found]


def _draws(runs: list[_Run], kept: Array, first: int, settings: Settings) -> Draws:
    """Independent draws about the mode."""
    shape = (settings.chains, settings.draws or _DRAWS)
    size, rng = shape[0] * shape[1], np.random.default_rng(settings.seed)
    w, precision = np.zeros((size, len(kept))), np.full(len(kept), np.inf)
    for run in runs:
        model, at = run.model, _places(run, run.model.active, kept)[1]
        w[:, at] = model.w + deviations(model.root, size, rng)
        precision[at] = model.precision
    scalars = {
        name: v.reshape(shape) for name, v in _aux_draws(runs[0].model, size, rng).items()
    }
    alpha = np.broadcast_to(precision[first:], (*shape, len(kept) - first))
    return Draws(w.reshape(*shape, -1), alpha, scalars)


def _aux_draws(model: Laplace, size: int, rng: np.random.Generator) -> dict[str, Array]:
    """Log-normal draws of the auxiliary parameters that are inferred.

    The evidence's sigma charges each weight gamma degrees of freedom, as if its precision
    were known. A fitted precision follows the noise too, which makes that 2 - gamma. A
    vector that was picked from among near copies takes up to one more, for that selection.
    """
    if not model.family.inferred:
        return {}
    gamma = 1 - model.precision * model.variance
    spare = max(model.problem.count.sum() - gamma.sum(), 1)
    selection = _largest_squared_correlations(model.problem.phi, model.active[model.first :])
    free = max(spare - (2 - 2 * gamma[model.first :] + selection).sum(), _LEAST_FREE * spare)
    aux = {**model.aux}
    if scale := model.family.scale:
        aux[scale.name] *= np.sqrt(spare / free)
    return aux_draws(model.family, aux, free, size, rng)


def _largest_squared_correlations(phi: Array, kept: Array) -> Array:
    """Each kept column's largest squared correlation with any other column."""
    some = phi[:: 1 + len(phi) // _COMPARED_ROWS]
    some = some - some.mean(axis=0)
    some /= np.maximum(np.linalg.norm(some, axis=0), 1e-300)
    squares = (some[:, kept].T @ some) ** 2
    squares[np.arange(len(kept)), kept] = 0
    return squares.max(axis=1)


def _trace(runs: list[_Run], kept: Array, first: int) -> Trace:
    """The runs side by side; one that has ended stands still."""
    length = max(len(run.states) for run in runs)
    w, precision = np.zeros((length, len(kept))), np.full((length, len(kept)), np.inf)
    log_evidence, size = np.zeros(length), np.zeros(length, int)
    for run in runs:
        for step in range(length):
            state = run.states[min(step, len(run.states) - 1)]
            found, at = _places(run, state.active, kept)
            w[step, at], precision[step, at] = state.w[found], state.precision[found]
            log_evidence[step] += state.log_evidence
            size[step] += len(state.active) - run.model.first
    states = runs[0].states  # A family with auxiliary parameters has only the one run.
    aux = {name: np.array([[state.aux[name] for state in states]]) for name in states[0].aux}
    return Trace(log_evidence, size, Draws(w[None], precision[None, :, first:], aux))
