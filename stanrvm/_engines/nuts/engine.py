"""CmdStan's NUTS. A run that is merely short is extended, and any other is made again with
more care, for as long as that is affordable."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._cmdstan import build, install, run
from ..._model.diagnostics import SMALLEST_ESS
from ..._model.posterior import Draws, Posterior, StanInput
from ..._model.problem import Problem
from ..._support.arrays import Array
from ..._support.errors import StanError
from ..._support.parallel import usable_cores
from ...priors import Hierarchical, Prior
from .. import exchange
from ..settings import Settings
from . import programs, stan_data
from .geometry import Geometry
from .plans import METRIC_WARMUP, Plan, first_plan
from .subsample import Subsample, Subsampler

CONTROLS = ("adapt_delta", "max_treedepth", "geometry", "cores", "thin_rows", "step_up")
_HYPERPARAMETERS = ("mu", "rho", "tau")
_PREPARING = "Preparing the sampler"
#: Enough for each step that a plan can take against divergences.
_MOST_RUNS = 4
#: The sampled coordinates are close to standard normal, so chains start within one sd.
_INITIAL_RADIUS = 1.0
#: Work is gradients times the cells that each reads, so that it is the same on any machine. A
#: gradient's other costs are like those of so many cells, and so many more for each weight.
_CELLS_OF_OVERHEAD, _CELLS_A_WEIGHT = 5_000, 150
#: This much takes about two minutes on two cores. A fit gives up sooner than do more, unless
#: its first run took a fifth of that.
_MOST_WORK, _MOST_OVER_FIRST = 1.5e11, 5
#: On more cells than this, or with more weights, a first run takes ten seconds or so, which is
#: many times as long as expectation propagation. A subsample earns no more room, since a run
#: on one that fails its check is made again on every row.
_MOST_CELLS, _MOST_WEIGHTS = 600_000, 700
#: Where classes are separable, a softmax's posterior is its wide prior cut off by steep walls,
#: and the step size must suit the walls. Measured on eight tables, a draw takes about this many
#: steps, and so many more for each unit of the logits' prior sd.
_STEPS, _STEPS_AN_SD = 15, 4
#: The work of a draw at which a run takes three seconds, and about the rows that a subsample
#: leaves.
_MOST_WORK_A_DRAW, _SUBSAMPLED_ROWS = 1.3e6, 1_000


def fit(problem: Problem, prior: Prior, settings: Settings) -> Posterior:
    """Sample the posterior."""
    if not problem.shrunk:  # The prior then has nothing to act on.
        prior = Hierarchical(mu_mean=0)
    sampler = _Sampler(problem, prior, settings)
    plan = first_plan(problem, prior).obeying(settings)
    latest = sampler.started(plan, ())
    spent = latest.work
    budget = max(_MOST_WORK, _MOST_OVER_FIRST * spent)
    while not (health := (posterior := sampler.posterior(latest)).diagnostics).ok:
        if not settings.control.get("step_up", True):
            break
        done, longer = latest.plan, latest.plan.extended(health)
        if longer and (longer := longer.obeying(settings)).draws > done.draws:
            if spent + latest.work * (longer.draws / done.draws - 1) > budget:
                break
            spent, latest = spent - latest.work, sampler.extended(latest, longer)
        else:
            better = plan.more_careful(health, problem.shrunk).obeying(settings)
            is_hopeless = better == plan or settings.chains * better.draws < SMALLEST_ESS
            if is_hopeless or len(latest.earlier) + 1 == _MOST_RUNS or 2 * spent > budget:
                break
            fault = f"{', '.join(health.problems)} with {done.describe()}"
            if settings.bars:
                settings.tell(f"That run had {fault}. Running again.")
            plan, latest = better, sampler.started(better, (*latest.earlier, fault))
        spent += latest.work
    return posterior


def would_be_slow(problem: Problem, prior: Prior) -> bool:
    """Whether sampling would take many times as long as expectation propagation, by the
    weights, by the steps that a softmax would need, or by the cells of Phi.
    """
    part = problem.independent_parts()[0]
    if part.size > _MOST_WEIGHTS:
        return True
    if part.family.outputs > 1:
        steps = _STEPS + _STEPS_AN_SD * np.exp(-prior._typical_log_alpha()[0] / 2)
        cells = part.size * (min(len(part.y), _SUBSAMPLED_ROWS) + _CELLS_A_WEIGHT)
        if steps * cells > _MOST_WORK_A_DRAW:
            return True
    cells = problem.phi.size * problem.family.outputs
    return cells > _MOST_CELLS and not stan_data.is_reduced(problem)


@dataclass(frozen=True)
class _Run:
    plan: Plan
    #: What was wrong with each run before it.
    earlier: tuple[str, ...]
    subsample: Subsample | None
    data: dict[str, Any]
    output: run.Output
    code: str

    @property
    def work(self) -> float:
        weights = self.data["P"] + self.data["S"]
        cells = weights * (self.data["N"] + 2 * self.data["R"] + _CELLS_A_WEIGHT)
        gradients = self.output.statistic("n_leapfrog__").sum()
        return float(gradients * (cells + _CELLS_OF_OVERHEAD))


class _Sampler:
    """One model's runs, with what they share."""

    def __init__(self, problem: Problem, prior: Prior, settings: Settings) -> None:
        self.problem, self.prior, self.settings = problem, prior, settings
        with settings.stage(_PREPARING):
            self.geometry = Geometry(problem, prior)

    @cached_property
    def subsampler(self) -> Subsampler:
        geometry = self.geometry
        return Subsampler(self.problem, np.exp(geometry.common.log_alpha), geometry.sites)

    def _seed(self, step: int) -> int:
        return (self.settings.seed + step) % 2**32

    def started(self, plan: Plan, earlier: tuple[str, ...]) -> _Run:
        subsample = None
        if plan.subsample_error and Subsampler.applies(self.problem):
            with self.settings.stage(_PREPARING):
                subsample = self.subsampler.subsample(plan.subsample_error)
        data = stan_data.model_data(self.problem, self.prior, subsample)
        data |= self.geometry.data(plan.geometry)
        output, code = self._sample(data, plan, {"seed": self._seed(len(earlier))})
        return _Run(plan, earlier, subsample, data, output, code)

    def extended(self, so_far: _Run, whole: Plan) -> _Run:
        more = {
            "seed": self._seed(whole.draws),
            "iter_sampling": whole.draws - so_far.plan.draws,
        }
        output = self._sample(so_far.data, whole, so_far.output.continuation | more)[0]
        return replace(so_far, plan=whole, output=so_far.output.followed_by(output))

    def posterior(self, done: _Run) -> Posterior:
        output, seed = done.output, self._seed(len(done.earlier))
        draws, correction = _draws(output.variables, self.problem), None
        if done.subsample:
            with self.settings.stage("Correcting the draws to all the rows"):
                draws, correction = done.subsample.corrected(draws, seed)
        posterior = Posterior.sampled(
            draws,
            f"NUTS, {done.plan.describe()}",
            divergences=output.divergences,
            earlier=done.earlier,
            correction=correction,
        )
        return replace(
            exchange.mixed(self.problem, self.prior, posterior, seed),
            stan=StanInput(done.code, (done.data,)),
            files=output.files,
            statistics={"": output.statistics},
        )

    def _sample(
        self, data: dict[str, Any], plan: Plan, changes: dict[str, Any]
    ) -> tuple[run.Output, str]:
        """CmdStan's output, and the code of the program that made it."""
        settings = self.settings
        cores = settings.control.get("cores") or usable_cores()
        program = programs.program_for(
            programs.name_of(self.prior),
            self.problem.family,
            is_whitened=plan.geometry == "whitened",
            has_groups=self.problem.groups is not None,
        )
        options: dict[str, Any] = {
            "chains": settings.chains,
            "parallel_chains": min(cores, settings.chains),
            "inits": _INITIAL_RADIUS,
            "iter_warmup": plan.warmup,
            "iter_sampling": plan.draws,
            "metric": "diag_e" if plan.warmup >= METRIC_WARMUP else "unit_e",
            "adapt_delta": plan.adapt_delta,
            "max_treedepth": plan.max_treedepth,
            "show_progress": settings.bars,
        } | changes

        def attempt() -> tuple[run.Output, str]:
            with settings.deadline.paused():
                executable = build.executable(program, settings.tell)
            output = run.sample(executable, data, timeout=settings.deadline.left, **options)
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
    for position, parameter in enumerate((*problem.family.auxiliary, *problem.group_sds)):
        if parameter.known is None:
            scalars[parameter.name] = variables["aux"][..., position]
    start = 0
    for joined in problem.correlated:
        partials = variables["partial"][..., start : (start := start + len(joined.names))]
        scalars |= joined.scalars(joined.scaled(joined.from_partials(partials), scalars))
    for position, name in enumerate(problem.noise.names if problem.noise else ()):
        scalars[name] = variables["v"][..., position]
    empty = variables["w"][..., :0]
    alpha, effects = variables.get("alpha", empty), variables.get("effects", empty)
    return Draws(variables["w"], alpha, scalars, effects)
