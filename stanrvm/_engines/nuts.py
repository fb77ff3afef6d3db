"""CmdStan's NUTS, run again with more care for as long as a run is unhealthy."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._cmdstan import build, run
from .._importance import FEWEST_DRAWS
from .._model import Likelihood
from ..priors import Generic, Hierarchical, Prior
from . import exchange, stan_data
from .geometry import Geometry
from .posterior import SMALLEST_ESS, Diagnostics, Draws, Posterior
from .settings import Settings
from .thinning import thin

_CONTROLS = ("adapt_delta", "max_treedepth", "geometry", "cores", "thin_rows", "step_up")
_MOST_RUNS = 4
_MOST_DRAWS = 8_000
#: The whitened geometry's cubic cost is not worth paying above this many weights.
_MOST_WHITENED = 100
#: From this many warm-up iterations Stan estimates a metric; below, only a step size.
_METRIC_WARMUP = 400
_CAREFUL_WARMUP = 250


@dataclass(frozen=True)
class _Plan:
    """One run's settings. The geometry leaves little for warm-up to find."""

    geometry: str = "rotated"
    adapt_delta: float = 0.9
    warmup: int = 100
    draws: int = 1_000
    #: The variance allowed in the log weights that correct a thinning; 0 forbids one.
    thinning: float = 0.03

    def describe(self) -> str:
        return (
            f"{self.geometry} geometry, adapt_delta {self.adapt_delta:g}, "
            f"{self.warmup:,} + {self.draws:,} iterations"
        )


_FIRST_PLAN = _Plan()
#: A chain under very heavy tails may take long to find the large weight that it needs.
_HEAVY_TAILED_PLAN = _Plan(adapt_delta=0.95, warmup=_CAREFUL_WARMUP)


def fit(likelihood: Likelihood, prior: Prior, settings: Settings) -> Posterior:
    """Sample the posterior. What the user fixed is never changed."""
    settings.allow_control("nuts", _CONTROLS)
    geometry = Geometry(likelihood, prior)
    heavy = isinstance(prior, Generic) and prior.a < 2
    plan = _obeying(_HEAVY_TAILED_PLAN if heavy else _FIRST_PLAN, settings)
    earlier: tuple[str, ...] = ()
    runs = _MOST_RUNS if settings.control.get("step_up", True) else 1
    while True:
        posterior = _run(likelihood, prior, geometry, plan, settings, earlier)
        health = posterior.diagnostics
        better = _obeying(_step_up(plan, health, likelihood.shrunk), settings)
        hopeless = settings.chains * better.draws < SMALLEST_ESS
        if health.ok or better == plan or hopeless or len(earlier) + 1 == runs:
            return posterior
        earlier += (f"{', '.join(health.problems)} with {plan.describe()}",)
        if settings.bars:
            settings.tell(f"That run had {earlier[-1]}. Running again.")
        plan = better


def _step_up(plan: _Plan, health: Diagnostics, weights: int) -> _Plan:
    """More rows, smaller steps, the whitened geometry or more draws, as the fault asks."""
    if health.correction and not health.correction.ok:
        return replace(plan, thinning=plan.thinning / 20 if len(health.earlier) < 2 else 0)
    if not health.divergences:
        if health.min_ess * _MOST_DRAWS / plan.draws >= SMALLEST_ESS:
            return replace(plan, warmup=_METRIC_WARMUP, draws=min(2 * plan.draws, _MOST_DRAWS))
        # No affordable length would do. After the shortest warm-up, a metric may.
        return replace(plan, warmup=_METRIC_WARMUP) if plan.warmup == _Plan.warmup else plan
    plan = replace(plan, warmup=max(plan.warmup, _CAREFUL_WARMUP), thinning=plan.thinning / 2)
    if plan.adapt_delta < 0.995:
        return replace(plan, adapt_delta=0.97 if plan.adapt_delta < 0.97 else 0.995)
    geometry = "whitened" if weights <= _MOST_WHITENED else plan.geometry
    return replace(plan, geometry=geometry, adapt_delta=0.999)


def _obeying(plan: _Plan, settings: Settings) -> _Plan:
    control, draws = settings.control, settings.draws or plan.draws
    may_thin = control.get("thin_rows", True) and settings.chains * draws >= FEWEST_DRAWS
    return _Plan(
        geometry=control.get("geometry", plan.geometry),
        adapt_delta=control.get("adapt_delta", plan.adapt_delta),
        warmup=settings.warmup or plan.warmup,
        draws=draws,
        thinning=plan.thinning if may_thin else 0,
    )


def _run(
    likelihood: Likelihood,
    prior: Prior,
    geometry: Geometry,
    plan: _Plan,
    settings: Settings,
    earlier: tuple[str, ...],
) -> Posterior:
    program = build.executable(stan_data.program_for(prior), settings.tell)
    seed = (settings.seed + len(earlier)) % 2**32
    scale, thinned = geometry.scale, None
    if plan.thinning:
        thinned = thin(likelihood, np.exp(scale.log_alpha), scale.sites, plan.thinning)
    if thinned:
        data = stan_data.model_data(thinned.kept, prior, (thinned.H, thinned.h))
    else:
        data = stan_data.model_data(likelihood, prior)
    options = _options(plan, settings, data["shards"])
    output = run.sample(program, data | geometry.data(plan.geometry), seed=seed, **options)

    names = ("mu", "rho", "tau") if isinstance(prior, Hierarchical) else ()
    read = output.read("w", "alpha", "divergent__", *names)
    draws = Draws(read["w"], read["alpha"], {name: read[name][..., 0] for name in names})
    draws, correction = thinned.corrected(draws, seed) if thinned else (draws, None)
    posterior = Posterior.sampled(
        draws,
        f"NUTS, {plan.describe()}",
        divergences=int(read["divergent__"].sum()),
        earlier=earlier,
        correction=correction,
        files=output.files,
    )
    return exchange.mixed(likelihood, prior, posterior, seed)


def _options(plan: _Plan, settings: Settings, shards: int) -> dict[str, Any]:
    cores = settings.control.get("cores") or run.usable_cores()
    return {
        "chains": settings.chains,
        "parallel_chains": min(settings.chains, cores),
        "threads_per_chain": min(max(cores // settings.chains, 1), shards),
        "inits": 1.0,
        "iter_warmup": plan.warmup,
        "iter_sampling": plan.draws,
        "metric": "diag_e" if plan.warmup >= _METRIC_WARMUP else "unit_e",
        "adapt_delta": plan.adapt_delta,
        "max_treedepth": settings.control.get("max_treedepth", 10),
        "show_progress": settings.bars,
    }
