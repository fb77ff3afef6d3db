"""CmdStan's NUTS, run again with more care for as long as a run is unhealthy."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._cmdstan import build, install, run
from .._errors import StanError
from .._importance import FEWEST_DRAWS
from .._model import Likelihood
from ..priors import Generic, Prior
from . import exchange, stan_data
from .geometry import Geometry
from .posterior import SMALLEST_ESS, Diagnostics, Draws, Posterior, Program
from .settings import Settings
from .thinning import Thinner

_CONTROLS = ("adapt_delta", "max_treedepth", "geometry", "cores", "thin_rows", "step_up")
_SCALARS = ("mu", "rho", "tau", "sigma", "nu")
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
    adapt_delta: float = 0.85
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
    sampler = _Sampler(likelihood, prior, settings)
    heavy = isinstance(prior, Generic) and prior.a < 2
    plan = _obeying(_HEAVY_TAILED_PLAN if heavy else _FIRST_PLAN, settings)
    earlier: tuple[str, ...] = ()
    runs = _MOST_RUNS if settings.control.get("step_up", True) else 1
    while True:
        posterior = sampler.posterior(plan, earlier)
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


class _Sampler:
    """One model's runs, with what they share."""

    def __init__(self, likelihood: Likelihood, prior: Prior, settings: Settings) -> None:
        self.likelihood, self.prior, self.settings = likelihood, prior, settings
        self.geometry = Geometry(likelihood, prior)

    @cached_property
    def thinner(self) -> Thinner:
        scale = self.geometry.scale
        return Thinner(self.likelihood, np.exp(scale.log_alpha), scale.sites)

    def posterior(self, plan: _Plan, earlier: tuple[str, ...]) -> Posterior:
        likelihood, prior = self.likelihood, self.prior
        seed = (self.settings.seed + len(earlier)) % 2**32
        thinned = None
        if plan.thinning and Thinner.applies(likelihood):
            thinned = self.thinner.thin(plan.thinning)
        if thinned:
            data = stan_data.model_data(thinned.kept, prior, (thinned.H, thinned.h))
        else:
            data = stan_data.model_data(likelihood, prior)
        data["shards"] = stan_data.shards(data["Phi"].size, self.settings.chains)
        data |= self.geometry.data(plan.geometry)
        output = self._sample(data, plan, seed)

        read = output.read("w", "alpha", "divergent__", *_SCALARS)
        scalars = {name: read[name][..., 0] for name in _SCALARS if name in read}
        if getattr(likelihood.family, "sigma", None):
            del scalars["sigma"]
        draws = Draws(read["w"], read["alpha"], scalars)
        draws, correction = thinned.corrected(draws, seed) if thinned else (draws, None)
        posterior = Posterior.sampled(
            draws,
            f"NUTS, {plan.describe()}",
            divergences=int(read["divergent__"].sum()),
            earlier=earlier,
            correction=correction,
            files=output.files,
        )
        program = Program(build.source_text(stan_data.program_for(prior)), (data,))
        return replace(exchange.mixed(likelihood, prior, posterior, seed), program=program)

    def _sample(self, data: dict[str, Any], plan: _Plan, seed: int) -> run.Output:
        settings, name = self.settings, stan_data.program_for(self.prior)
        cores = settings.control.get("cores") or run.usable_cores()

        def attempt() -> run.Output:
            with settings.deadline.paused():
                program = build.executable(name, settings.tell)
            return run.sample(
                program,
                data,
                seed=seed,
                chains=settings.chains,
                threads=min(cores, settings.chains * data["shards"]),
                inits=1.0,
                bars=settings.bars,
                timeout=settings.deadline.left,
                iter_warmup=plan.warmup,
                iter_sampling=plan.draws,
                metric_type="diag_e" if plan.warmup >= _METRIC_WARMUP else "unit_e",
                adapt_delta=plan.adapt_delta,
                max_treedepth=settings.control.get("max_treedepth", 10),
            )

        try:
            return attempt()
        except StanError:
            # A program needs its toolchain's libraries in order to start.
            if not install.repair(settings.tell):
                raise
        return attempt()
