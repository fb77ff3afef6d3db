"""CmdStan's NUTS, run again with more care for as long as a run is unhealthy."""

from dataclasses import dataclass, replace
from typing import Any

from .._cmdstan import build, run
from .._model import Likelihood
from ..priors import Hierarchical, Prior
from . import stan_data
from .posterior import SMALLEST_ESS, Diagnostics, Draws, Posterior
from .settings import Settings

_MOST_RUNS = 4
_MOST_DRAWS = 8_000
#: The whitened geometry's cubic cost is not worth paying above this many weights.
_MOST_WHITENED = 100
#: Stan needs this many iterations to estimate a metric in its usual windows.
_METRIC_WARMUP = 400


@dataclass(frozen=True)
class _Plan:
    """One run's settings. The geometry leaves little for warm-up to find."""

    geometry: str = "rotated"
    adapt_delta: float = 0.85
    warmup: int = 100
    draws: int = 1_000

    def describe(self) -> str:
        return f"{self.geometry}, adapt_delta {self.adapt_delta:g}, {self.draws:,} draws"


def fit(likelihood: Likelihood, prior: Prior, settings: Settings) -> Posterior:
    """Sample the posterior. What the user fixed is never changed."""
    program = build.executable(stan_data.program_for(prior), settings.tell)
    model = stan_data.model_data(likelihood, prior)
    approximation = stan_data.approximate(likelihood, prior)
    plan = _obeying(_Plan(), settings)
    earlier: tuple[str, ...] = ()
    while True:
        data = model | stan_data.geometry_data(*approximation, plan.geometry)
        output = run.sample(program, data, **_options(plan, settings, len(earlier)))
        posterior = _posterior(output, prior, plan, earlier)
        health = posterior.diagnostics
        better = _obeying(_step_up(plan, health, likelihood.shrunk), settings)
        hopeless = settings.chains * better.draws < SMALLEST_ESS
        last = len(earlier) + 1 == _MOST_RUNS or not settings.control.get("step_up", True)
        if health.ok or better == plan or hopeless or last:
            return posterior
        earlier += (f"{', '.join(health.problems)} with {plan.describe()}",)
        if settings.bars:
            settings.tell(f"That run had {earlier[-1]}. Running again.")
        plan = better


def _step_up(plan: _Plan, health: Diagnostics, weights: int) -> _Plan:
    """Smaller steps, then the whitened geometry, for divergences; else a longer run."""
    plan = replace(plan, warmup=_METRIC_WARMUP)
    if not health.divergences:
        return replace(plan, draws=min(2 * plan.draws, _MOST_DRAWS))
    if plan.adapt_delta < 0.99:
        return replace(plan, adapt_delta=0.95 if plan.adapt_delta < 0.95 else 0.99)
    geometry = "whitened" if weights <= _MOST_WHITENED else plan.geometry
    return replace(plan, geometry=geometry, adapt_delta=0.995)


def _obeying(plan: _Plan, settings: Settings) -> _Plan:
    return _Plan(
        geometry=settings.control.get("geometry", plan.geometry),
        adapt_delta=settings.control.get("adapt_delta", plan.adapt_delta),
        warmup=settings.warmup or plan.warmup,
        draws=settings.draws or plan.draws,
    )


def _options(plan: _Plan, settings: Settings, runs_before: int) -> dict[str, Any]:
    cores = settings.control.get("cores") or run.usable_cores()
    return {
        "chains": settings.chains,
        "parallel_chains": min(settings.chains, cores),
        "seed": (settings.seed + runs_before) % 2**32,
        "inits": 1.0,
        "iter_warmup": plan.warmup,
        "iter_sampling": plan.draws,
        "metric": "diag_e" if plan.warmup >= _METRIC_WARMUP else "unit_e",
        "adapt_delta": plan.adapt_delta,
        "max_treedepth": settings.control.get("max_treedepth", 10),
        "show_progress": settings.bars,
    }


def _posterior(
    output: run.Output, prior: Prior, plan: _Plan, earlier: tuple[str, ...]
) -> Posterior:
    names = ("mu", "rho", "tau") if isinstance(prior, Hierarchical) else ()
    scalars = {name: output.scalar(name) for name in names}
    return Posterior.sampled(
        Draws(output.vector("w"), output.vector("alpha"), scalars),
        f"NUTS, {plan.geometry} geometry, adapt_delta {plan.adapt_delta:g}, "
        f"{plan.warmup:,} warm-up iterations",
        divergences=int(output.scalar("divergent__").sum()),
        earlier=earlier,
        files=output.files,
    )
