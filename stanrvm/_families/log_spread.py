"""The base of log(y) = eta + an error, whose spread is the one auxiliary parameter."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from .._support.arrays import Array
from .auxiliary import Aux, Auxiliary
from .family import Family

#: The spread's lower bound keeps the posterior proper when the data have no noise.
_LEAST = 1e-4
SMALLEST, LARGEST = 1e-100, 1e100


@dataclass(frozen=True)
class LogSpread(Family):
    #: As a `LocationScale`'s.
    spent: float = 0.0
    spread: ClassVar[str]
    link = "log"
    is_discrete = False

    @property
    def auxiliary(self) -> tuple[Auxiliary, ...]:
        shape = 1 + self.spent
        return (Auxiliary(self.spread, shape, rate=1, start=0.5, lower=_LEAST, is_spread=True),)

    def having_spent(self, freedom: float) -> Self:
        return replace(self, spent=freedom)

    def largest_curvature(self, y: Array, aux: Aux) -> float:
        return aux[self.spread] ** -2
