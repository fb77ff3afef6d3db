"""The families that a response's values allow, and what each must gain to be chosen."""

from dataclasses import dataclass, field, replace

import numpy as np

from .._support.arrays import Array
from .._support.outliers import RESPONSE_GAP, are_outliers
from .beta import Beta
from .beta_binomial import BetaBinomial
from .binomial import Binomial
from .bounds import Bounds
from .family import Family
from .gamma import Gamma
from .gaussian import Gaussian
from .hurdle import Hurdle
from .location_scale import LocationScale
from .negative_binomial import NegativeBinomial
from .poisson import Poisson
from .power_transform import PowerTransform
from .student_t import StudentT
from .transformed import Transformed

#: Minus the log prior odds of each departure from a Gaussian or a Poisson: heavy tails, a
#: transform, another shape, or a hurdle. A Bayes factor of 20 is strong evidence (Kass and
#: Raftery, 1995), and under the plainer family chance gives one about 1% of the time.
DEPARTURE_COST = 3.0
#: Tukey's ladder of powers, and its further rungs for values whose longer tail is on the left.
#: On others, those would serve only to straighten the mean, at the cost of the small values.
_POWERS, _LEFT_POWERS = (0.0, 0.25, 0.5, 0.75, 1.0), (1.5, 2.0)
#: A search starts at these, and at 1. It then climbs the ladder.
_FIRST_POWERS = (0.5, 0.0)
#: With heavier tails than these, a flexible kernel can pass through many a subset of the rows
#: and take the rest for outliers. The posterior then has many modes, which a sampler cannot
#: cross.
_HEAVY_TAILED = StudentT(least_nu=4.0)
#: A hurdle is considered if this many rows lie on a bound, and this many distinct values do
#: not.
_FEWEST_ON_BOUND, _FEWEST_VALUES = 5, 3
#: Beyond this or its inverse, a power of the response might overflow.
_LARGEST_TRANSFORMED = 1e40


@dataclass(frozen=True)
class Candidates:
    """Families for the same rows. The kernel is first learnt under the first of the starts."""

    #: Minus each one's log prior probability, less a constant.
    costs: dict[Family, float]
    #: Those that a search starts with, and those that it may go on to from each.
    starts: tuple[Family, ...]
    neighbours: dict[Family, list[Family]] = field(default_factory=dict)
    #: Whether the first is fitted in any case, and another only lends it `quasi_weights`.
    is_quasi: bool = False

    @classmethod
    def among(cls, *families: Family) -> "Candidates":
        """These families, of which each after the first is one departure from it."""
        costs = dict.fromkeys(families, DEPARTURE_COST) | {families[0]: 0.0}
        return cls(costs, families)

    @property
    def first(self) -> Family:
        return self.starts[0]

    def with_others(self, costs: dict[Family, float]) -> "Candidates":
        return replace(self, costs=self.costs | costs, starts=(*self.starts, *costs))


def named(family: Family, *, has_kernel: bool) -> Candidates:
    """The candidates for a family that the user named: that family alone.

    But a kernel would take overdispersion for signal, so it is learnt under a family that
    allows for that, if the evidence asks.
    """
    twins = {Poisson(): NegativeBinomial(), Binomial(): BetaBinomial()}
    plain = type(family)() if isinstance(family, Poisson | Binomial) else None
    if plain is None:
        return Candidates.among(family)
    if not has_kernel:
        return Candidates.among(plain)
    return replace(Candidates.among(plain, twins[plain]), is_quasi=True)


def untransformed_families(y: Array, weight: Array) -> Candidates:
    """The candidates under which a coefficient, or an offset, is in the response's units."""
    return replace(Candidates.among(Gaussian(), _HEAVY_TAILED), starts=_noises(y, weight))


def _noises(y: Array, weight: Array) -> tuple[LocationScale, LocationScale]:
    """The two kinds of noise, in the order in which to try them.

    With an outlier the Student-t is first. Under a Gaussian the kernel would learn nothing
    else, and the noise would then take up the mean's misfit for good.
    """
    if are_outliers(y, weight, RESPONSE_GAP).any():
        return _HEAVY_TAILED, Gaussian()
    return Gaussian(), _HEAVY_TAILED


def of_kind(name: str, y: Array, weight: Array) -> Candidates | None:
    """The candidates for family="transformed" or "hurdle".

    None if no rows lie on a bound for the latter.
    """
    if name == Transformed.name:
        return _ladder(y, weight, keeps_name=True)
    hurdle = _asked_hurdle(y, weight)
    return hurdle_candidates(hurdle, y, weight) if hurdle else None


def supported_families(
    y: Array, weight: Array, *, needs_dispersion: bool = False
) -> Candidates:
    """All the families that can take these values with no point mass.

    The lognormal is the power 0.
    """
    costs: dict[Family, float] = dict.fromkeys(
        (NegativeBinomial(), Gamma(), Beta()), DEPARTURE_COST
    )
    if not needs_dispersion:
        costs[Poisson()] = 0.0
    fitting = {family: cost for family, cost in costs.items() if family.is_in_support(y).all()}
    return _ladder(y, weight, keeps_name=False).with_others(fitting)


def able_name(y: Array) -> str:
    """The name of a family that can take these values, for a message."""
    if _asked_hurdle(y, np.ones(len(y))) and np.isin(y, (0, 1)).any():
        return NegativeBinomial.name if Poisson().is_in_support(y).all() else Hurdle.name
    able = (family for family in (Beta(), Gamma()) if family.is_in_support(y).all())
    return next(able, Transformed).name


def implied_hurdle(y: Array, weight: Array) -> Hurdle | None:
    """A point mass at each bound that the values imply, if rows pile up there."""
    bounds = Bounds.implied(y)
    low, high = (
        bound if weight[y == bound].sum() >= _FEWEST_ON_BOUND else sign * np.inf
        for bound, sign in ((bounds.low, -1), (bounds.high, 1))
    )
    return _if_usable(Hurdle(low=low, high=high), y)


def _asked_hurdle(y: Array, weight: Array) -> Hurdle | None:
    """The masses for family="hurdle": at each implied bound that a row is on; failing those, at
    whichever end of the values more rows share.
    """
    bounds = Bounds.implied(y)
    low = bounds.low if y.min() == bounds.low else -np.inf
    high = bounds.high if y.max() == bounds.high else np.inf
    if np.isinf([low, high]).all():
        at_least, at_most = (weight[y == end].sum() for end in (y.min(), y.max()))
        if max(at_least, at_most) < _FEWEST_ON_BOUND:
            return None
        low, high = (y.min(), high) if at_least >= at_most else (low, y.max())
    return _if_usable(Hurdle(low=float(low), high=float(high)), y)


def _if_usable(hurdle: Hurdle, y: Array) -> Hurdle | None:
    values = np.unique(y[~np.isin(y, hurdle.values)])
    return hurdle if hurdle.values and len(values) >= _FEWEST_VALUES else None


def hurdle_candidates(hurdle: Hurdle, y: Array, weight: Array) -> Candidates:
    """The hurdle with each distribution that the values which clear it allow."""
    clears = ~np.isin(y, hurdle.values)
    excess = y[clears] - replace(hurdle, rest=Gamma()).origin
    rests = supported_families(excess, weight[clears], needs_dispersion=True)

    def joined(rest: Family) -> Family:
        return replace(hurdle, rest=rest)

    return Candidates(
        {joined(rest): cost for rest, cost in rests.costs.items()},
        tuple(map(joined, rests.starts)),
        {joined(rest): list(map(joined, near)) for rest, near in rests.neighbours.items()},
    )


def _ladder(y: Array, weight: Array, *, keeps_name: bool) -> Candidates:
    """The ladder of powers, each with either noise.

    Unless it `keeps_name`, the power 1 is no transform.
    """
    if not 1 / _LARGEST_TRANSFORMED < np.ptp(y) < _LARGEST_TRANSFORMED and not keeps_name:
        return untransformed_families(y, weight)
    span, noises = PowerTransform.spanning(y, weight, 1.0), _noises(y, weight)

    def rung(power: float, errors: LocationScale) -> Family:
        if power == 1 and not keeps_name:
            return errors
        return Transformed(replace(span, power=power), errors)

    skew = weight @ ((y - np.average(y, weights=weight)) / np.ptp(y)) ** 3
    powers = _POWERS + _LEFT_POWERS if skew < 0 else _POWERS
    costs, neighbours = {}, {}
    for place, power in enumerate(powers):
        beside = [near for k, near in enumerate(powers) if abs(k - place) == 1]
        for errors, other in (noises, noises[::-1]):
            departures = sum([power != 1 and not keeps_name, errors != Gaussian()])
            costs[rung(power, errors)] = DEPARTURE_COST * departures
            neighbours[rung(power, errors)] = [
                *(rung(near, errors) for near in beside),
                rung(power, other),
            ]
    starts = (
        *(rung(1.0, errors) for errors in noises),
        *(rung(p, Gaussian()) for p in _FIRST_POWERS),
    )
    return Candidates(costs, starts, neighbours)
