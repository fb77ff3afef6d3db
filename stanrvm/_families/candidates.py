"""The families that a response's values allow, and what each must gain to be chosen."""

from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from .._support.arrays import Array, are_whole
from .auxiliary import Aux
from .beta import Beta
from .beta_binomial import BetaBinomial
from .binomial import Binomial
from .family import Family
from .flexible import Flexible
from .gamma import Gamma
from .gaussian import Gaussian
from .hurdle import Hurdle
from .lognormal import Lognormal, LognormalLifetime
from .negative_binomial import NegativeBinomial
from .noise_shape import NoiseShape
from .piles import FEWEST_ROWS, piles
from .poisson import Poisson
from .power_transform import PowerTransform
from .transformed import Transformed
from .weibull import Weibull

#: Minus the log prior odds of each departure from a Gaussian or a Poisson: a transform,
#: another shape, or a hurdle. A Bayes factor of 20 is strong evidence (Kass and Raftery, 1995),
#: and under the plainer family chance gives one about 1% of the time.
DEPARTURE_COST = 3.0
#: Tukey's ladder of powers.
_POWERS = (0.0, 0.25, 0.5, 0.75, 1.0)
#: A search starts at these, and then climbs the ladder.
_FIRST_POWERS = (1.0, 0.5, 0.0)
#: Point masses must leave this many distinct values.
_FEWEST_VALUES = 3
#: On a log or logit scale, offsets this far apart cannot be meant, and would overflow.
WIDEST_OFFSET = 100.0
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
    #: Whether a Gaussian's noise may have a learnt shape.
    learns_shape: bool = False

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


#: Under this a coefficient, or an offset, is in the response's units.
UNTRANSFORMED = Candidates({Gaussian(): 0.0}, (Gaussian(),), learns_shape=True)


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


def of_lifetimes(
    family: Family | None, y: Array, weight: Array, *, has_linear: bool, is_on_log_time: bool
) -> Candidates:
    """The candidates for lifetimes. `family` is None unless the user named it.

    With linear() terms it is the flexible one, so that a coefficient is a log hazard ratio. An
    offset, or a formula for the noise, `is_on_log_time` otherwise. A baseline of a fixed shape
    is the departure, since if it is wrong, so is every curve.
    """
    if family and not isinstance(family, Flexible):
        return Candidates.among(family)
    flexible = Flexible.for_rows(y, weight)
    if family or has_linear:
        return Candidates.among(flexible)
    parametric: dict[Family, float] = dict.fromkeys(
        (Weibull(), LognormalLifetime()), DEPARTURE_COST
    )
    if is_on_log_time:
        return Candidates(parametric, tuple(parametric))
    return Candidates({flexible: 0.0}, (flexible,)).with_others(parametric)


def with_offset(y: Array, offset: Array, *, is_logarithm: bool, has_kernel: bool) -> Candidates:
    """The candidates for a response with an offset, which `is_logarithm` if it is written so.

    For counts, a logarithm is an exposure's. Where it may be meant either way, the evidence
    decides between adding it to the response and a log link.
    """
    of_counts: dict[Family, float] = {NegativeBinomial(): DEPARTURE_COST, Poisson(): 0.0}
    are_counts = Poisson().is_in_support(y).all()
    if np.ptp(offset) > WIDEST_OFFSET:
        return UNTRANSFORMED
    if are_counts and is_logarithm:
        return Candidates(of_counts, tuple(of_counts))
    if has_kernel and are_counts:
        return UNTRANSFORMED.with_others(of_counts)
    if has_kernel and is_logarithm and Gamma().is_in_support(y).all():
        return UNTRANSFORMED.with_others(dict.fromkeys((Gamma(), Lognormal()), DEPARTURE_COST))
    return UNTRANSFORMED


def of_kind(name: str, y: Array, weight: Array) -> Candidates | None:
    """The candidates for family="transformed" or "hurdle".

    None if no rows lie on a bound for the latter.
    """
    if name == Transformed.name:
        return _ladder(y, weight, keeps_name=True)
    hurdle = _asked_hurdle(y, weight)
    return hurdle_candidates(hurdle, y, weight, may_transform=True) if hurdle else None


def supported_families(
    y: Array, weight: Array, ruled_out: tuple[Family, ...] = ()
) -> Candidates:
    """All the families that can take these values with no point mass.

    The lognormal is the power 0.
    """
    costs: dict[Family, float] = dict.fromkeys(
        (NegativeBinomial(), Gamma(), Beta()), DEPARTURE_COST
    )
    fitting = {
        family: cost
        for family, cost in (costs | {Poisson(): 0.0}).items()
        if family not in ruled_out and family.is_in_support(y).all()
    }
    return _ladder(y, weight, keeps_name=False).with_others(fitting)


def able_name(y: Array) -> str:
    """The name of a family that can take these values, for a message."""
    if _asked_hurdle(y, np.ones(len(y))) and np.isin(y, (0, 1)).any():
        return NegativeBinomial.name if Poisson().is_in_support(y).all() else Hurdle.name
    able = (family for family in (Beta(), Gamma()) if family.is_in_support(y).all())
    return next(able, Transformed).name


def found_hurdle(y: Array, weight: Array) -> Hurdle | None:
    """A point mass on each pile, if there is any."""
    return _hurdle_at(piles(y, weight), y)


def _asked_hurdle(y: Array, weight: Array) -> Hurdle | None:
    """The masses for family="hurdle": on each pile, and on an end at 0 or 1, however few its
    rows. Failing those, on whichever end more rows share."""
    natural = {0.0, 1.0} if y.min() >= 0 and y.max() <= 1 else {0.0}
    ends = [float(y.min()), float(y.max())]
    commoner = max(ends, key=lambda end: weight[y == end].sum())
    values = sorted({*piles(y, weight), *natural.intersection(ends)})
    is_common = weight[y == commoner].sum() >= FEWEST_ROWS
    return _hurdle_at(values or ([commoner] if is_common else []), y)


def _hurdle_at(values: list[float], y: Array) -> Hurdle | None:
    if not values or len(np.unique(y)) - len(values) < _FEWEST_VALUES:
        return None
    low = values[0] if values[0] == y.min() else -np.inf
    high = values[-1] if values[-1] == y.max() else np.inf
    return Hurdle(low=low, high=high, inner=tuple(v for v in values if v not in (low, high)))


def hurdle_candidates(
    hurdle: Hurdle, y: Array, weight: Array, *, may_transform: bool
) -> Candidates:
    """The hurdle with each distribution that the values which clear it allow."""
    at, excess = replace(hurdle, rest=Gamma()).split(y)[0]
    # The rest needs a dispersion. And counts from an origin such as 0.5 are not whole numbers.
    ruled_out = (Poisson(),) if are_whole(y) else (Poisson(), NegativeBinomial())
    rests = (
        supported_families(excess, weight[at], ruled_out) if may_transform else UNTRANSFORMED
    )

    def joined(rest: Family) -> Family:
        return replace(hurdle, rest=rest)

    return replace(
        rests,
        costs={joined(rest): cost for rest, cost in rests.costs.items()},
        starts=tuple(map(joined, rests.starts)),
        neighbours={
            joined(rest): [*map(joined, near)] for rest, near in rests.neighbours.items()
        },
    )


def with_shape(family: Family, shape: NoiseShape) -> Family:
    """Give this shape to the Gaussian that a family is fitted as."""
    if isinstance(family, Hurdle):
        return replace(family, rest=with_shape(family.rest, shape))
    if isinstance(family, Transformed):
        return replace(family, errors=Gaussian(shape=shape))
    return Gaussian(shape=shape)


def is_plain(family: Family) -> bool:
    """Whether it is a Gaussian, apart from any point masses."""
    return (family.rest if isinstance(family, Hurdle) else family) == Gaussian()


def mean_if_cleared(family: Family, eta: Array, aux: Aux) -> Array:
    """The mean response of rows that clear any point masses."""
    if isinstance(family, Hurdle):
        return family.origin + family.rest.mean(eta, aux)
    return family.mean(eta, aux)


def takes_shape(family: Family) -> bool:
    return family.working == Gaussian() and family != Lognormal()


def support_of(family: Family) -> tuple[float, float]:
    """The least and the greatest value that a chosen family allows."""
    if isinstance(family, Hurdle):
        low, high = np.add(support_of(family.rest), family.origin).tolist()
        low, high = min(low, *family.values), max(high, *family.values)
        return max(low, family.low), min(high, family.high)
    if (
        isinstance(family, Transformed)
        and family.transform.power == family.transform.origin == 0
    ):
        return (0.0, np.inf) if family.transform.sign > 0 else (-np.inf, 0.0)
    if isinstance(family, Beta):
        return 0.0, 1.0
    return 0.0 if family.link == "log" else -np.inf, np.inf


def _ladder(y: Array, weight: Array, *, keeps_name: bool) -> Candidates:
    """The ladder of powers, each about each origin.

    Unless it `keeps_name`, the power 1 is no transform.
    """
    if not 1 / _LARGEST_TRANSFORMED < np.ptp(y) < _LARGEST_TRANSFORMED and not keeps_name:
        return UNTRANSFORMED
    share = weight / weight.sum()
    sign = -1.0 if share @ ((y - share @ y) / np.ptp(y)) ** 3 < 0 else 1.0
    spans = PowerTransform.logarithms(y, weight, sign)

    def rung(power: float, span: PowerTransform = spans[0]) -> Family:
        if power == 1 and not keeps_name:
            return Gaussian()
        return Transformed(replace(span, power=power))

    costs, neighbours = {}, {}
    for span, (place, power) in product(spans[::-1], enumerate(_POWERS)):
        is_transformed, family = power != 1 and not keeps_name, rung(power, span)
        costs[family] = DEPARTURE_COST * sum([is_transformed, span != spans[0]])
        neighbours[family] = [
            *(rung(near, span) for near in _POWERS[max(place - 1, 0) : place + 2]),
            *(rung(power, other) for other in spans),
        ]
    starts = tuple(rung(power) for power in _FIRST_POWERS)
    return Candidates(costs, starts, neighbours, learns_shape=True)
