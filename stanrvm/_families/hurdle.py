"""Numbers with point masses, such as claims that are mostly 0."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array
from .auxiliary import Aux
from .family import Family
from .gamma import Gamma
from .indirect import Indirect
from .links import log_sigmoid
from .observations import companion_levels


@dataclass(frozen=True)
class PointMasses:
    """Values on which a response piles up, and the distribution `rest` of all its other values.

    A row faces each mass in turn, and either lands on it or clears it. `rest` is of the excess
    over a lower bound; for counts, that less 1.
    """

    rest: Family = Gamma()
    #: A finite bound has a mass on it, and no value lies beyond it.
    low: float = 0.0
    high: float = np.inf
    #: The masses that are not on a bound.
    inner: tuple[float, ...] = ()

    @property
    def values(self) -> list[float]:
        """All the masses, in the order in which a row faces them."""
        return [bound for bound in (self.low, self.high) if np.isfinite(bound)] + [*self.inner]

    @property
    def names(self) -> list[str]:
        """The name of the logit of clearing each."""
        first = ["hurdle", "upper_hurdle"][: len(self.values)]
        return first + [f"hurdle{k + 1}" for k in range(2, len(self.values))]

    @property
    def origin(self) -> float:
        """The origin of `rest`, which is the distribution of y less this."""
        if not np.isfinite(self.low):
            return 0.0
        return self.low + 1 if self.rest.is_discrete else self.low

    def split(self, y: Array) -> list[tuple[Array, Array]]:
        """The positions of the rows that `rest` is fitted to, with their excess; then for each
        mass those of the rows that face it, with 1 where they clear it."""
        facing, parts = np.arange(len(y)), []
        for value in self.values:
            clears = y[facing] != value
            parts.append((facing, clears.astype(float)))
            facing = facing[clears]
        return [(facing, y[facing] - self.origin), *parts]


def masses_of(family: Family) -> PointMasses | None:
    return family if isinstance(family, PointMasses) else None


@dataclass(frozen=True)
class Hurdle(PointMasses, Indirect):
    """The mixture of the masses and the rest. Training chooses both.

    The likelihood is a product, so each mass has a Bernoulli fit of its own, and `aux` has its
    logit.
    """

    name = "hurdle"
    link = "hurdle"
    takes_offset = False

    @property
    def is_discrete(self) -> bool:  # type: ignore[override]
        return self.rest.is_discrete

    def describe(self, response: str) -> str:
        masses = " and at ".join(f"{value:g}" for value in self.values)
        excess = (
            f"{response} {'-' if self.origin > 0 else '+'} {abs(self.origin):g}"
            if self.origin
            else response
        )
        rest = self.rest.describe(excess).removeprefix("transformed: ")
        verb = "has" if self.rest.link == "identity" else "is"
        subject = f"{excess} {verb} " if self.origin and excess not in rest else ""
        return f"hurdle: a mass at {masses}; otherwise {subject}{rest}"

    @property
    def working(self) -> Family:
        return self.rest.working

    def working_response(self, y: Array) -> Array:
        return self.rest.working_response(self._excess(y))

    def log_jacobian(self, y: Array) -> Array:
        return self.rest.log_jacobian(self._excess(y))

    def is_in_support(self, y: Array) -> Array:
        return (y >= self.low) & (y <= self.high) & self.rest.is_in_support(self._excess(y))

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        return self._with_log_masses(
            self.rest.log_likelihood(self._excess(y), eta, aux), y, aux
        )

    def log_density(self, y: Array, eta: Array, aux: Aux) -> Array:
        return self._with_log_masses(self.rest.log_density(self._excess(y), eta, aux), y, aux)

    def _with_log_masses(self, total: Array, y: Array, aux: Aux) -> Array:
        for value, logit in self._last_first(aux):
            total = np.where(y == value, log_sigmoid(-logit), log_sigmoid(logit) + total)
        return total

    def mean(self, eta: Array, aux: Aux) -> Array:
        mean = self._placed(self.rest.mean(eta, aux))
        for value, logit in self._last_first(aux):
            mean = value + special.expit(logit) * (mean - value)
        return mean

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        at_most = np.where(y >= self.high, 1, self.rest.cdf(y - self.origin, eta, aux))
        for value, logit in self._last_first(aux):
            at_most = special.expit(logit) * at_most + special.expit(-logit) * (y >= value)
        return np.where(y < self.low, 0, at_most)

    def quantile_function(self, levels: Array, aux: Aux) -> Callable[[Array], Array]:
        """Which draws clear each hurdle is decided at the points of a lattice."""
        rest = self.rest.quantile_function(levels, aux)
        others = [companion_levels(levels, 1 + k) for k in range(len(self.values))]
        return lambda eta: self._with_masses(rest(eta), aux, others)

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        uniform = list(rng.random((len(self.values), *eta.shape)))
        return self._with_masses(self.rest.simulate(eta, aux, rng), aux, uniform)

    def information(self, y: Array, eta: Array, aux: Aux) -> Array:
        information = self.rest.information(self._excess(y), eta, aux)
        assert information is not None
        return np.where(np.isin(y, self.values), 0, information)

    def _last_first(self, aux: Aux) -> list[tuple[float, Array]]:
        """Each mass with the logit of clearing it."""
        logits = (aux[name] for name in self.names)
        return list(zip(self.values, logits, strict=True))[::-1]

    def _with_masses(self, excess: Array, aux: Aux, uniform: list[Array]) -> Array:
        y = self._placed(excess)
        for (value, logit), level in zip(self._last_first(aux), uniform, strict=True):
            y = np.where(special.logit(level) < logit, y, value)
        return y

    def _placed(self, excess: Array) -> Array:
        return np.clip(self.origin + excess, self.low, self.high)

    def _excess(self, y: Array) -> Array:
        """y less the origin.

        On a mass, where it is never used, it is a value that `rest` can take.
        """
        stand_in = 0.0 if self.rest.is_discrete else 0.5
        return np.where(np.isin(y, self.values), stand_in, y - self.origin)
