"""A family's parameters other than the linear predictor, such as sigma."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._support.arrays import Array

#: Auxiliary parameters by name: a number each, or an array of draws.
Aux = Mapping[str, Any]


@dataclass(frozen=True)
class Auxiliary:
    """A parameter above `lower`, whose excess over it is Gamma(shape, rate) a priori."""

    name: str
    shape: float
    rate: float
    #: Where a search starts.
    start: float
    lower: float = 0.0
    #: Whether it is the noise's scale, in the response's units. Its prior and its start are
    #: then for a standardised response.
    is_scale: bool = False
    #: Its value, if the user fixed it.
    known: float | None = None
    #: Whether the likelihood's curvature in eta goes as its inverse square.
    is_spread: bool = False
    #: Whether it is the family's scale or dispersion, which may differ from row to row.
    is_dispersion: bool = False

    def after_using(self, dof: float) -> "Auxiliary":
        """The same parameter, with the prior that allows for `dof` degrees of freedom fitted
        outside the weights.

        Each leaves the residuals short of one observation, which one more factor of a spread
        in its prior makes up for, as in restricted maximum likelihood.
        """
        return replace(self, shape=self.shape + dof) if self.is_spread else self

    def unconstrained(self, value: Any) -> Any:
        """log(value - lower), the scale on which it is searched for and sampled."""
        return np.log(value - self.lower)

    def constrained(self, t: Any) -> Any:
        return self.lower + np.exp(t)

    def moved(self, value: float, step: float) -> float:
        """The value after this step on the unconstrained scale."""
        return float(self.constrained(self.unconstrained(value) + step))

    def prior_rate(self, unit: float) -> float:
        """The prior's rate for a response whose standard unit is `unit`."""
        return self.rate / unit if self.is_scale else self.rate

    def prior_draws(self, size: int, unit: float, rng: np.random.Generator) -> Array:
        return self.lower + rng.gamma(self.shape, 1 / self.prior_rate(unit), size)


def for_rows(
    parameters: Sequence[Auxiliary], aux: Aux, ratio: Array | None, *, axes: int = 1
) -> Aux:
    """The parameters, with the dispersion times each row's `ratio`, along the first of so many
    axes.
    """
    if ratio is None:
        return aux
    name = next(parameter.name for parameter in parameters if parameter.is_dispersion)
    return {**aux, name: aux[name] * ratio.reshape(-1, *[1] * (axes - 1))}
