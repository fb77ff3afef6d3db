"""How long and how carefully to sample: at first, and after a run that was not healthy."""

from dataclasses import dataclass, replace

from ..._approximation.psis import FEWEST_DRAWS
from ..._model.diagnostics import LARGEST_RHAT, SMALLEST_ESS, Diagnostics
from ..._model.problem import Problem
from ...priors import Generic, Hierarchical, Prior
from ..settings import Settings

#: A chain is never longer.
_MOST_DRAWS = 8_000
#: An extension aims this far inside the limits of health, and multiplies the draws by a
#: factor between these. The excess of R-hat over 1 falls as the draws grow, and the ESS rises
#: with them.
_MARGIN, _LEAST_GROWTH, _MOST_GROWTH = 1.2, 1.4, 2.5
#: The whitened geometry's cubic cost is not worth paying above this many weights.
_MOST_WHITENED = 100
#: From this many warm-up iterations Stan estimates a metric; below, only a step size.
METRIC_WARMUP = 400
#: Long enough for the step size to settle at a high adapt_delta.
_CAREFUL_WARMUP = 250
#: Under the generic prior's Student-t tails, a subsample's approximate likelihood can make
#: chains diverge. Up to this many rows a subsample saves little, so all of them are used.
_MOST_UNSAMPLED_IF_GENERIC = 1_500
#: Stan's own limit on a trajectory's doublings.
_STANS_DEPTH = 10


@dataclass(frozen=True)
class Plan:
    """One run's settings. The geometry leaves little for warm-up to find."""

    geometry: str = "rotated"
    adapt_delta: float = 0.85
    warmup: int = 100
    draws: int = 1_000
    max_treedepth: int = _STANS_DEPTH
    #: The variance allowed in the log weights that correct a subsample; 0 forbids one.
    subsample_error: float = 0.03

    def describe(self) -> str:
        depth = f"tree depth {self.max_treedepth}, " * (self.max_treedepth != _STANS_DEPTH)
        return (
            f"{self.geometry} geometry, adapt_delta {self.adapt_delta:g}, {depth}"
            f"{self.warmup:,} + {self.draws:,} iterations"
        )

    def obeying(self, settings: Settings) -> "Plan":
        """What the user fixed is never changed."""
        control, draws = settings.control, settings.draws or self.draws
        may_subsample = (
            control.get("thin_rows", True) and settings.chains * draws >= FEWEST_DRAWS
        )
        return Plan(
            geometry=control.get("geometry", self.geometry),
            adapt_delta=control.get("adapt_delta", self.adapt_delta),
            warmup=settings.warmup or self.warmup,
            draws=draws,
            max_treedepth=control.get("max_treedepth", self.max_treedepth),
            subsample_error=self.subsample_error if may_subsample else 0,
        )

    def extended(self, health: Diagnostics) -> "Plan | None":
        """The whole of a longer run, if this one was merely short."""
        if health.divergences or (health.correction and not health.correction.ok):
            return None
        shortfall = max(
            (health.max_rhat - 1) / (LARGEST_RHAT - 1), SMALLEST_ESS / health.min_ess
        )
        if not self.draws * shortfall <= _MOST_DRAWS:
            return None
        draws = self.draws * min(max(_MARGIN * shortfall, _LEAST_GROWTH), _MOST_GROWTH)
        # So low an ESS says that the short paths were too short.
        depth = _STANS_DEPTH if health.min_ess < self.draws / 2 else self.max_treedepth
        return replace(
            self, draws=min(50 * round(draws / 50 + 0.5), _MOST_DRAWS), max_treedepth=depth
        )

    def more_careful(self, health: Diagnostics, weights: int) -> "Plan":
        """More rows, a metric, smaller steps or the whitened geometry, as the fault asks."""
        if health.correction and not health.correction.ok:
            error = self.subsample_error / 20 if len(health.earlier) < 2 else 0
            return replace(self, subsample_error=error)
        plan = replace(self, max_treedepth=_STANS_DEPTH)
        if not health.divergences:
            return replace(plan, warmup=max(plan.warmup, METRIC_WARMUP))
        plan = replace(plan, warmup=max(plan.warmup, _CAREFUL_WARMUP))
        # Without a subsample this would change nothing, yet make the plan look like a new one.
        if health.correction:
            plan = replace(plan, subsample_error=plan.subsample_error / 2)
        if plan.adapt_delta < 0.995:
            return replace(plan, adapt_delta=0.97 if plan.adapt_delta < 0.97 else 0.995)
        geometry = "whitened" if weights <= _MOST_WHITENED else plan.geometry
        return replace(plan, geometry=geometry, adapt_delta=0.999)


#: For a posterior that the geometry makes nearly standard normal. There a path of a quarter
#: turn gives an independent draw, and seven steps reach that, where NUTS would take fifteen.
_SHORT_PLAN = Plan(warmup=60, draws=500, max_treedepth=3)
#: A chain under very heavy tails may take long to find the large weight that it needs.
_HEAVY_TAILED_PLAN = Plan(adapt_delta=0.95, warmup=_CAREFUL_WARMUP)
#: The gamma prior on 1 / tau^2 leaves tau a long tail, in which the weights need small steps.
#: At the usual adapt_delta most runs on the paper's simulations diverge.
_GAMMA_TAU_PLAN = Plan(adapt_delta=0.97, warmup=_CAREFUL_WARMUP)


def first_plan(problem: Problem, prior: Prior) -> Plan:
    if isinstance(prior, Generic):
        plan = _HEAVY_TAILED_PLAN if prior.a < 2 else Plan()
        if len(problem.y) <= _MOST_UNSAMPLED_IF_GENERIC:
            plan = replace(plan, subsample_error=0)
    elif prior.c is not None:
        plan = _GAMMA_TAU_PLAN
    elif (
        problem.groups
        or not (problem.fixed and problem.shrunk)
        or prior.tau_scale > Hierarchical.tau_scale
    ):
        plan = Plan()
    elif problem.family.inferred:
        plan = Plan(draws=750)
    elif problem.family.outputs > 1:
        plan = replace(_SHORT_PLAN, draws=600, max_treedepth=_STANS_DEPTH)
    else:
        plan = _SHORT_PLAN
    if problem.family.outputs > 1:
        # A softmax's sites are rougher, so the error of a subsample is larger than foreseen.
        return replace(plan, subsample_error=plan.subsample_error / 2)
    return plan
