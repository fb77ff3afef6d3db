"""The evidence engine: run an update to its end, and lay the result out as a Posterior."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..._approximation.auxiliary import AuxNormal
from ..._approximation.draws import deviations, noise_draws, stepped
from ..._model.posterior import Draws, Posterior, Trace
from ..._model.problem import Problem
from ..._support import limits
from ..._support.arrays import Array
from ..._support.errors import RVMValueError
from ...priors import Prior
from ..settings import INDEPENDENT_DRAWS, Settings
from . import sequential, simultaneous
from .laplace import Laplace
from .run import Run, Update

CONTROLS = ("update", "iterations", "tolerance")
#: The charge for fitted precisions leaves at least this share of the degrees of freedom.
_LEAST_FREE = 0.25
#: About this many rows, at most, estimate the columns' correlations.
_COMPARED_ROWS = 1_000

_UPDATES: dict[str, tuple[str, Update]] = {
    "sequential": ("Sequential add, delete and re-estimate", sequential.iterations),
    "direct": ("Direct re-estimation", partial(simultaneous.iterations, simultaneous.direct)),
    "em": ("Expectation-maximisation", partial(simultaneous.iterations, simultaneous.em)),
}


def fit(problem: Problem, prior: Prior, settings: Settings) -> Posterior:
    """The precisions have no prior. Except on the raw basis, unused columns are dropped.

    The problem must have no groups.
    """
    update = settings.control.get("update", "sequential")
    parts, (method, steps) = problem.independent_parts(), _UPDATES[update]
    if update != "sequential" and parts[0].size > limits.WEIGHTS:
        raise RVMValueError(
            f"The {update!r} update starts from all {parts[0].size:,} weights; the limit is "
            f"{limits.WEIGHTS:,}. Use the 'sequential' update, or a smaller basis=."
        )
    with settings.stage("Maximising the evidence"):
        runs = [
            Run.of(part, steps, settings, np.arange(k, problem.size, len(parts)))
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
        f"{method}, {len(trace.size):,} iterations",
        settled=all(run.settled for run in runs),
    )
    return replace(posterior, trace=trace, columns=columns if first else None)


def _places(run: Run, active: Array, kept: Array) -> tuple[Array, Array]:
    """Which of these weights are among the kept ones, and where."""
    wanted = run.positions[active]
    at = np.minimum(np.searchsorted(kept, wanted), len(kept) - 1)
    found = kept[at] == wanted
    return found, at[found]


def _draws(runs: list[Run], kept: Array, first: int, settings: Settings) -> Draws:
    """Independent draws about the mode."""
    shape = (settings.chains, settings.draws or INDEPENDENT_DRAWS)
    size, rng = shape[0] * shape[1], np.random.default_rng(settings.seed)
    w, precision = np.zeros((size, len(kept))), np.full(len(kept), np.inf)
    for run in runs:
        model, at = run.model, _places(run, run.model.active, kept)[1]
        w[:, at] = model.w + deviations(model.root, size, rng)
        precision[at] = model.precision
    scalars = {}
    if model.family.inferred:  # Such a family has only the one run.
        aux, joint = _aux_normal(model)
        steps = deviations(joint.root, size, rng)
        w[:, at] += steps @ joint.slope.T
        scalars = stepped(model.family.inferred, aux, steps) | noise_draws(
            model.problem, size, rng
        )
    alpha = np.broadcast_to(precision[first:], (*shape, len(kept) - first))
    scalars = {name: values.reshape(shape) for name, values in scalars.items()}
    return Draws(w.reshape(*shape, -1), alpha, scalars)


def _aux_normal(model: Laplace) -> tuple[dict[str, float], AuxNormal]:
    """The auxiliary parameters' centre, and their normal approximation about it.

    The evidence's sigma charges each weight gamma degrees of freedom, as if its precision
    were known. A fitted precision follows the noise too, which makes that 2 - gamma. A
    vector that was picked from among near copies takes up to one more, for that selection.
    """
    problem, gamma = model.problem, 1 - model.precision * model.variance
    spare = max(problem.count.sum() - gamma.sum(), 1)
    selection = _largest_squared_correlations(problem.phi, model.active[model.first :])
    free = max(spare - (2 - 2 * gamma[model.first :] + selection).sum(), _LEAST_FREE * spare)
    aux, eta = {**model.aux}, model.f[:, 0] + problem.offset
    for parameter in model.family.inferred:
        if parameter.is_spread:
            aux[parameter.name] *= np.sqrt(spare / free)
    at = aux if model.family.scale else model.aux
    return aux, AuxNormal.of(problem, at, eta, model.columns, model.root, free)


def _largest_squared_correlations(phi: Array, kept: Array) -> Array:
    """Each kept column's largest squared correlation with any other column."""
    sample = phi[:: 1 + len(phi) // _COMPARED_ROWS]
    sample = sample - sample.mean(axis=0)
    sample /= np.maximum(np.linalg.norm(sample, axis=0), 1e-300)
    squares = (sample[:, kept].T @ sample) ** 2
    squares[np.arange(len(kept)), kept] = 0
    return squares.max(axis=1)


def _trace(runs: list[Run], kept: Array, first: int) -> Trace:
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
