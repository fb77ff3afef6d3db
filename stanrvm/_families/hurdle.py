"""Numbers with a mass on a bound, such as claims that are mostly 0."""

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
class Hurdle(Indirect):
    """y is on a bound, or else it clears that hurdle and has the distribution `rest`.

    `rest` is of the excess over a lower bound; for counts, that less 1. With both bounds, a row
    faces the upper one if it clears the lower. The likelihood is a product, so each hurdle is a
    Bernoulli fit of its own, and `aux` has its logit. Training chooses the bounds and `rest`.
    """

    rest: Family = Gamma()
    low: float = 0.0
    high: float = np.inf
    name = "hurdle"
    link = "hurdle"
    takes_offset = False

    @property
    def is_discrete(self) -> bool:  # type: ignore[override]
        return self.rest.is_discrete

    @property
    def limits(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def origin(self) -> float:
        if not np.isfinite(self.low):
            return 0.0
        return self.low + 1 if self.rest.is_discrete else self.low

    def describe(self, response: str) -> str:
        masses = " and at ".join(f"{bound:g}" for bound in self.masses)
        excess = f"{response} - {self.origin:g}" if self.origin else response
        rest = self.rest.describe(excess).removeprefix("transformed: ")
        subject = f"{excess} is " if self.origin and excess not in rest else ""
        return f"hurdle: a mass at {masses}; otherwise {subject}{rest}"

    @property
    def main(self) -> Family:
        return self.rest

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
        total = self.rest.log_likelihood(self._excess(y), eta, aux)
        for bound, logit in self._last_first(aux):
            total = np.where(y == bound, log_sigmoid(-logit), log_sigmoid(logit) + total)
        return total

    def mean(self, eta: Array, aux: Aux) -> Array:
        mean = self._placed(self.rest.mean(eta, aux))
        for bound, logit in self._last_first(aux):
            mean = bound + special.expit(logit) * (mean - bound)
        return mean

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        at_most = np.where(y >= self.high, 1, self.rest.cdf(y - self.origin, eta, aux))
        for bound, logit in self._last_first(aux):
            at_most = special.expit(logit) * at_most + special.expit(-logit) * (y >= bound)
        return np.where(y < self.low, 0, at_most)

    def quantile_function(self, levels: Array, aux: Aux) -> Callable[[Array], Array]:
        """Which draws clear each hurdle is decided at the points of a lattice."""
        rest = self.rest.quantile_function(levels, aux)
        others = [companion_levels(levels, 1 + k) for k in range(len(self.masses))]
        return lambda eta: self._with_masses(rest(eta), aux, others)

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        uniform = list(rng.random((len(self.masses), *eta.shape)))
        return self._with_masses(self.rest.simulate(eta, aux, rng), aux, uniform)

    def information(self, y: Array, eta: Array, aux: Aux) -> Array:
        information = self.rest.information(self._excess(y), eta, aux)
        assert information is not None
        return np.where(np.isin(y, self.masses), 0, information)

    def _last_first(self, aux: Aux) -> list[tuple[float, Array]]:
        """Each bound with the logit of clearing it."""
        logits = (aux[name] for name in self.hurdle_names)
        return list(zip(self.masses, logits, strict=True))[::-1]

    def _with_masses(self, excess: Array, aux: Aux, uniform: list[Array]) -> Array:
        y = self._placed(excess)
        for (bound, logit), own in zip(self._last_first(aux), uniform, strict=True):
            y = np.where(special.logit(own) < logit, y, bound)
        return y

    def _placed(self, excess: Array) -> Array:
        return np.clip(self.origin + excess, self.low, self.high)

    def _excess(self, y: Array) -> Array:
        """On a bound, where it is never used, it is a value that `rest` can take."""
        stand_in = 0.0 if self.rest.is_discrete else 0.5
        return np.where(np.isin(y, self.masses), stand_in, y - self.origin)
