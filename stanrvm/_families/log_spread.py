"""The base of log(y) = eta + an error, whose spread is the one auxiliary parameter."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from .._support.arrays import Array
from .auxiliary import Aux, Auxiliary
from .family import Family

#: The spread's lower bound keeps the posterior proper when the data have no noise.
_LEAST = 1e-4
#: The range of a response, within which its powers stay finite.
SMALLEST, LARGEST = 1e-100, 1e100


@dataclass(frozen=True)
class LogSpread(Family):
    spread: ClassVar[str]
    link = "log"
    is_discrete = False

    @property
    def auxiliary(self) -> tuple[Auxiliary, ...]:
        prior = Auxiliary(self.spread, shape=1, rate=1, start=0.5, lower=_LEAST)
        return (replace(prior, is_spread=True, is_dispersion=True),)

    def largest_curvature(self, y: Array, aux: Aux) -> float:
        return float(np.min(aux[self.spread])) ** -2
