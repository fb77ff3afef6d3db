"""CmdStan's NUTS, run again with more care for as long as a run is unhealthy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._approximation.psis import FEWEST_DRAWS
from ..._cmdstan import build, install, run
from ..._model.diagnostics import SMALLEST_ESS, Diagnostics
from ..._model.posterior import Draws, Posterior, StanInput
from ..._model.problem import Problem
from ..._support.arrays import Array
from ..._support.errors import StanError
from ..._support.parallel import usable_cores
from ...priors import Generic, Hierarchical, Prior
from .. import exchange
from ..settings import Settings
from . import programs, stan_data
from .geometry import Geometry
from .subsample import Subsampler

CONTROLS = ("adapt_delta", "max_treedepth", "geometry", "cores", "thin_rows", "step_up")
_HYPERPARAMETERS = ("mu", "rho", "tau")
_PREPARING = "Preparing the sampler"
#: Enough for each step that `_step_up` can take against divergences.
_MOST_RUNS = 4
#: A chain's draws after three doublings.
_MOST_DRAWS = 8_000
#: The sampled coordinates are close to standard normal, so chains start within one sd.
_INITIAL_RADIUS = 1.0
#: The whitened geometry's cubic cost is not worth paying above this many weights.
_MOST_WHITENED = 100
#: From this many warm-up iterations Stan estimates a metric; below, only a step size.
_METRIC_WARMUP = 400
#: Long enough for the step size to settle at a high adapt_delta.
_CAREFUL_WARMUP = 250
#: Under the generic prior's Student-t tails, a subsample's approximate likelihood can make
#: chains diverge. Up to this many rows a subsample saves little, so all of them are used.
_MOST_UNSAMPLED_IF_GENERIC = 1_500
#: A run on this many cells takes about a minute on two cores.
_MOST_CELLS = 2_000_000


@dataclass(frozen=True)
class _Plan:
    """One run's settings. The geometry leaves little for warm-up to find."""

    geometry: str = "rotated"
    adapt_delta: float = 0.85
    warmup: int = 100
    draws: int = 1_000
    #: The variance allowed in the log weights that correct a subsample; 0 forbids one.
    subsample_error: float = 0.03

    def describe(self) -> str:
        return (
            f"{self.geometry} geometry, adapt_delta {self.adapt_delta:g}, "
            f"{self.warmup:,} + {self.draws:,} iterations"
        )


#: For one linear predictor with no groups or auxiliary parameters. The ESS is then about half
#: the draws, and this many keep R-hat under its limit on hundreds of parameters.
_SHORT_PLAN = _Plan(draws=750)
#: A chain under very heavy tails may take long to find the large weight that it needs.
_HEAVY_TAILED_PLAN = _Plan(adapt_delta=0.95, warmup=_CAREFUL_WARMUP)


def fit(problem: Problem, prior: Prior, settings: Settings) -> Posterior:
    """Sample the posterior. What the user fixed is never changed."""
    if not problem.shrunk:  # The prior then has nothing to act on.
        prior = Hierarchical(mu_mean=0)
    sampler = _Sampler(problem, prior, settings)
    plan = _obeying(_first_plan(problem, prior), settings)
    if problem.family.outputs > 1:
        # A softmax's sites are rougher, so the error of a subsample is larger than foreseen.
        plan = replace(plan, subsample_error=plan.subsample_error / 2)
    earlier: tuple[str, ...] = ()
    runs = _MOST_RUNS if settings.control.get("step_up", True) else 1
    while True:
        posterior = sampler.posterior(plan, earlier)
        health = posterior.diagnostics
        better = _obeying(_step_up(plan, health, problem.shrunk), settings)
        hopeless = settings.chains * better.draws < SMALLEST_ESS
        if health.ok or better == plan or hopeless or len(earlier) + 1 == runs:
            return posterior
        earlier += (f"{', '.join(health.problems)} with {plan.describe()}",)
        if settings.bars:
            settings.tell(f"That run had {earlier[-1]}. Running again.")
        plan = better


def would_take_minutes(problem: Problem) -> bool:
    """By the cells of Phi that each gradient reads, where no shortcut leaves rows out."""
    is_reduced = stan_data.is_reduced(problem) or Subsampler.applies(problem)
    return not is_reduced and problem.phi.size * problem.family.outputs > _MOST_CELLS


def _first_plan(problem: Problem, prior: Prior) -> _Plan:
    if isinstance(prior, Generic):
        plan = _HEAVY_TAILED_PLAN if prior.a < 2 else _Plan()
        is_small = len(problem.y) <= _MOST_UNSAMPLED_IF_GENERIC
        return replace(plan, subsample_error=0) if is_small else plan
    is_plain = problem.family.outputs == 1 and not (problem.family.inferred or problem.groups)
    has_heavy_tau = isinstance(prior, Hierarchical) and prior.c is not None
    return _SHORT_PLAN if is_plain and not has_heavy_tau else _Plan()


def _step_up(plan: _Plan, health: Diagnostics, weights: int) -> _Plan:
    """More rows, smaller steps, the whitened geometry or more draws, as the fault asks."""
    if health.correction and not health.correction.ok:
        return replace(
            plan, subsample_error=plan.subsample_error / 20 if len(health.earlier) < 2 else 0
        )
    if not health.divergences:
        if health.min_ess * _MOST_DRAWS / plan.draws >= SMALLEST_ESS:
            return replace(plan, warmup=_METRIC_WARMUP, draws=min(2 * plan.draws, _MOST_DRAWS))
        # No affordable length would do. After the shortest warm-up, a metric may.
        return replace(plan, warmup=_METRIC_WARMUP) if plan.warmup == _Plan.warmup else plan
    plan = replace(
        plan, warmup=max(plan.warmup, _CAREFUL_WARMUP), subsample_error=plan.subsample_error / 2
    )
    if plan.adapt_delta < 0.995:
        return replace(plan, adapt_delta=0.97 if plan.adapt_delta < 0.97 else 0.995)
    geometry = "whitened" if weights <= _MOST_WHITENED else plan.geometry
    return replace(plan, geometry=geometry, adapt_delta=0.999)


def _obeying(plan: _Plan, settings: Settings) -> _Plan:
    control, draws = settings.control, settings.draws or plan.draws
    may_subsample = control.get("thin_rows", True) and settings.chains * draws >= FEWEST_DRAWS
    return _Plan(
        geometry=control.get("geometry", plan.geometry),
        adapt_delta=control.get("adapt_delta", plan.adapt_delta),
        warmup=settings.warmup or plan.warmup,
        draws=draws,
        subsample_error=plan.subsample_error if may_subsample else 0,
    )


class _Sampler:
    """One model's runs, with what they share."""

    def __init__(self, problem: Problem, prior: Prior, settings: Settings) -> None:
        self.problem, self.prior, self.settings = problem, prior, settings
        with settings.stage(_PREPARING):
            self.geometry = Geometry(problem, prior)

    @cached_property
    def subsampler(self) -> Subsampler:
        common = self.geometry.common
        return Subsampler(self.problem, np.exp(common.log_alpha), common.sites)

    def posterior(self, plan: _Plan, earlier: tuple[str, ...]) -> Posterior:
        problem, prior = self.problem, self.prior
        seed = (self.settings.seed + len(earlier)) % 2**32
        subsample = None
        if plan.subsample_error and Subsampler.applies(problem):
            with self.settings.stage(_PREPARING):
                subsample = self.subsampler.subsample(plan.subsample_error)
        data = stan_data.model_data(problem, prior, subsample)
        data |= self.geometry.data(plan.geometry)
        output, code = self._sample(data, plan, seed)
        draws = _draws(output.variables, problem)
        with self.settings.stage("Correcting the draws to all the rows"):
            draws, correction = subsample.corrected(draws, seed) if subsample else (draws, None)
        posterior = Posterior.sampled(
            draws,
            f"NUTS, {plan.describe()}",
            divergences=output.divergences,
            earlier=earlier,
            correction=correction,
            files=output.files,
        )
        stan = StanInput(code, (data,))
        return replace(exchange.mixed(problem, prior, posterior, seed), stan=stan)

    def _sample(self, data: dict[str, Any], plan: _Plan, seed: int) -> tuple[run.Output, str]:
        """One run's output, and the code of the program that made it."""
        settings = self.settings
        cores = settings.control.get("cores") or usable_cores()
        program = programs.program_for(
            programs.name_of(self.prior),
            self.problem.family,
            is_whitened=plan.geometry == "whitened",
        )

        def attempt() -> tuple[run.Output, str]:
            with settings.deadline.paused():
                executable = build.executable(program, settings.tell)
            output = run.sample(
                executable,
                data,
                timeout=settings.deadline.left,
                seed=seed,
                chains=settings.chains,
                parallel_chains=min(cores, settings.chains),
                inits=_INITIAL_RADIUS,
                iter_warmup=plan.warmup,
                iter_sampling=plan.draws,
                metric="diag_e" if plan.warmup >= _METRIC_WARMUP else "unit_e",
                adapt_delta=plan.adapt_delta,
                max_treedepth=settings.control.get("max_treedepth"),
                show_progress=settings.bars,
            )
            return output, build.code_of(executable)

        try:
            return attempt()
        except StanError:
            # A program needs its toolchain's libraries in order to start.
            if not install.repair(settings.tell):
                raise
        return attempt()


def _draws(variables: Mapping[str, Array], problem: Problem) -> Draws:
    """The model's parameters, from all the variables that Stan wrote."""
    used = [name for name in _HYPERPARAMETERS if name in variables and problem.shrunk]
    scalars = {name: variables[name] for name in used}
    for position, each in enumerate((*problem.family.auxiliary, *problem.group_sds)):
        if each.known is None:
            scalars[each.name] = variables["aux"][..., position]
    for position, name in enumerate(problem.noise.names if problem.noise else ()):
        scalars[name] = variables["v"][..., position]
    empty = variables["w"][..., :0]
    alpha, effects = variables.get("alpha", empty), variables.get("effects", empty)
    return Draws(variables["w"], alpha, scalars, effects)
