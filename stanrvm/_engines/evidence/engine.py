"""The evidence engine: run an update to its end, and lay the result out as a Posterior."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from ... import _limits
from ..._arrays import Array
from ..._errors import RVMValueError
from ..._families.classes import OneVsAll
from ..._model import Likelihood
from ...priors import Prior
from ..posterior import Diagnostics, Draws, Path, Posterior
from ..settings import Settings
from . import sequential, together
from .laplace import Laplace, State

_ITERATIONS = 5_000
_TOLERANCE = 1e-3
_DRAWS = 1_000

_UPDATES: dict[str, tuple[str, Callable[[Laplace, float], Iterator[bool]]]] = {
    "sequential": ("Sequential add, delete and re-estimate", sequential.iterations),
    "direct": ("Direct re-estimation", partial(together.iterations, together.direct)),
    "em": ("Expectation-maximisation", partial(together.iterations, together.em)),
}


@dataclass(frozen=True)
class _Run:
    model: Laplace
    states: list[State]
    settled: bool
    #: For each weight of this run's model, its position among the whole model's.
    positions: Array


def fit(likelihood: Likelihood, prior: Prior, settings: Settings) -> Posterior:
    """The precisions have no prior. Except on the raw basis, unused columns are dropped."""
    settings.allow_control("evidence", ("update", "iterations", "tolerance"))
    update = settings.control.get("update", "sequential")
    parts = likelihood.separated() if isinstance(likelihood.family, OneVsAll) else [likelihood]
    if update != "sequential" and parts[0].size > _limits.WEIGHTS:
        raise RVMValueError(
            f"The {update!r} update starts from all {parts[0].size:,} weights; the limit is "
            f"{_limits.WEIGHTS:,}. Use the 'sequential' update, or a smaller basis=."
        )
    runs = [
        _run(part, _UPDATES[update][1], settings, np.arange(k, likelihood.size, len(parts)))
        for k, part in enumerate(parts)
    ]
    outputs, first = likelihood.family.outputs, likelihood.intercepts
    columns = np.arange(likelihood.phi.shape[1])
    if first:
        columns = np.unique(np.hstack([r.positions[r.model.active] for r in runs]) // outputs)
    kept = (columns[:, None] * outputs + np.arange(outputs)).ravel()
    draws, path = _draws(runs, kept, first, settings), _path(runs, kept, first)
    return Posterior(
        draws,
        np.full((3, len(draws.scalars) + 2 * len(kept) - first), np.nan),
        Diagnostics(0, np.nan, np.nan, settled=all(run.settled for run in runs)),
        f"{_UPDATES[update][0]}, {len(path.size):,} iterations",
        path=path,
        centres=columns[1:] - 1 if first else None,
    )


def _run(
    likelihood: Likelihood,
    update: Callable[[Laplace, float], Iterator[bool]],
    settings: Settings,
    positions: Array,
) -> _Run:
    model, states, settled = Laplace(likelihood), [], False
    steps = update(model, settings.control.get("tolerance", _TOLERANCE))
    most = settings.control.get("iterations", _ITERATIONS)
    for settled in settings.deadline.watching(islice(steps, most)):
        states.append(model.state())
        if settled:
            break
    model.find_mode(1e-12)
    return _Run(model, states, settled, positions)


def _places(run: _Run, active: Array, kept: Array) -> tuple[Array, Array]:
    """Which of these weights are among the kept ones, and where."""
    wanted = run.positions[active]
    at = np.minimum(np.searchsorted(kept, wanted), len(kept) - 1)
    found = kept[at] == wanted
    return found, at[found]


def _draws(runs: list[_Run], kept: Array, first: int, settings: Settings) -> Draws:
    """Independent draws about the mode, in opposite pairs so that their mean is the mode."""
    shape = (settings.chains, settings.draws or _DRAWS)
    size, rng = shape[0] * shape[1], np.random.default_rng(settings.seed)
    w, precision = np.zeros((size, len(kept))), np.full(len(kept), np.inf)
    for run in runs:
        model, at = run.model, _places(run, run.model.active, kept)[1]
        noise = rng.standard_normal((size // 2, len(at))) @ model.root
        w[:, at] = model.w + np.vstack([noise, -noise, np.zeros((size % 2, len(at)))])
        precision[at] = model.precision
    noise_of = runs[0].model.noise
    fixed = getattr(runs[0].model.family, "sigma", None)
    scalars = {n: np.full(shape, v) for n, v in noise_of.items() if n != "sigma" or not fixed}
    alpha = np.broadcast_to(precision[first:], (*shape, len(kept) - first))
    return Draws(w.reshape(*shape, -1), alpha, scalars)


def _path(runs: list[_Run], kept: Array, first: int) -> Path:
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
    return Path(log_evidence, size, Draws(w[None], precision[None, :, first:]))
