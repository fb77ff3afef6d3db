"""One versus all for a sampler: a run for each class, joined into one Posterior."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._model.diagnostics import Diagnostics
from .._model.posterior import Draws, Posterior, StanInput
from .._model.problem import Problem
from .._support.arrays import Array
from ..priors import Prior
from .settings import Settings

Engine = Callable[[Problem, Prior, Settings], Posterior]


def fit(engine: Engine, problem: Problem, prior: Prior, settings: Settings) -> Posterior:
    """Fit each class against the rest. Any other family goes to `engine` whole."""
    if not problem.family.has_independent_outputs:
        return engine(problem, prior, settings)
    runs = [
        engine(part, prior, replace(settings, seed=(settings.seed + 1_000 * k) % 2**32))
        for k, part in enumerate(problem.separated())
    ]
    # A run that needed more draws is thinned to the others' length.
    length = min(run.draws.w.shape[1] for run in runs)
    by_class = [_thinned(run.draws, length) for run in runs]
    draws = Draws(
        _interleaved([one.w for one in by_class]),
        _interleaved([one.alpha for one in by_class]),
        {
            name: np.dstack([one.scalars[name] for one in by_class])
            for name in by_class[0].scalars
        },
    )
    stan = None
    if inputs := [run.stan for run in runs if run.stan]:
        # A longer program does all that a shorter one does.
        code = max((given.code for given in inputs), key=len)
        stan = StanInput(code, tuple(given.data[0] for given in inputs))
    return Posterior(
        draws,
        _interleaved([run.convergence for run in runs]),
        Diagnostics._worst_of([run.diagnostics for run in runs]),
        "a run for each class: " + "; ".join(dict.fromkeys(run.method for run in runs)),
        {
            f"class-{k}/{n}": text
            for k, run in enumerate(runs, 1)
            for n, text in run.files.items()
        },
        stan=stan,
        statistics={
            f"class-{k}": table
            for k, run in enumerate(runs, 1)
            for table in run.statistics.values()
        },
    )


def _thinned(draws: Draws, length: int) -> Draws:
    chains, whole = draws.w.shape[:2]
    return draws.take(np.tile(np.arange(length) * whole // length, (chains, 1)))


def _interleaved(parts: list[Array]) -> Array:
    return np.stack(parts, axis=-1).reshape(*parts[0].shape[:-1], -1)
