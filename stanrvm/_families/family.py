"""What a family declares. No code outside this package asks which family it has.

Unless a method says otherwise, the linear predictor eta includes any offset. It has any
leading axes, and a last axis over the outputs if there are several. y and the auxiliary
parameters broadcast against the leading axes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from .._support.arrays import Array
from .auxiliary import Aux, Auxiliary
from .sites import Quadrature, SiteRule

#: Phi, y, the offsets and the counts, with a row each.
RowArrays = tuple[Array, Array, Array, Array]


@dataclass(frozen=True)
class Family(ABC):
    """The distribution of a response, given its linear predictor and auxiliary parameters."""

    #: As `rvm(family=...)` spells it, and as a printed fit does. NUTS reads its likelihood
    #: from stan/families/<name>.stan.
    name: ClassVar[str]
    title: ClassVar[str]
    link: ClassVar[str]
    #: Whether y is a class's code, and not a number.
    has_classes: ClassVar[bool] = False
    #: Whether y is a whole number.
    is_discrete: ClassVar[bool] = True
    #: Whether the log likelihood is exactly quadratic in eta.
    is_quadratic: ClassVar[bool] = False
    #: Whether each output is a logistic regression, which Polya-Gamma draws can sample.
    is_logistic: ClassVar[bool] = False
    #: Whether the outputs share no term of the likelihood, so that each is fitted alone.
    has_independent_outputs: ClassVar[bool] = False
    #: The values that y may take, in words.
    support: ClassVar[str] = "numbers"

    @classmethod
    def create(cls, classes: int, noise: float | None) -> Self:
        """For a response of this many classes (0 for numbers), and the user's `noise=`."""
        return cls()

    @property
    def outputs(self) -> int:
        """The number of linear predictors."""
        return 1

    @property
    def auxiliary(self) -> tuple[Auxiliary, ...]:
        return ()

    @property
    def scale(self) -> Auxiliary | None:
        """The auxiliary parameter that is the noise's scale, if y = eta + noise."""
        return next((each for each in self.auxiliary if each.is_scale), None)

    @property
    def known(self) -> dict[str, float]:
        """The auxiliary parameters that the user fixed."""
        return {each.name: each.known for each in self.auxiliary if each.known is not None}

    @property
    def inferred(self) -> tuple[Auxiliary, ...]:
        return tuple(each for each in self.auxiliary if each.known is None)

    # The distribution.

    def is_in_support(self, y: Array) -> Array:
        return np.ones(len(y), bool)

    @abstractmethod
    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        """The log density that the posterior is fitted with, constants included."""

    def log_density(self, y: Array, eta: Array, aux: Aux) -> Array:
        """The log density that a prediction is scored with."""
        return self.log_likelihood(y, eta, aux)

    @abstractmethod
    def mean(self, eta: Array, aux: Aux) -> Array:
        """The event's probability, every class's, or the mean response."""

    @abstractmethod
    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        """P(Y <= y). Classes are in the order of their codes."""

    @abstractmethod
    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        """An independent response for each linear predictor."""

    def quantile_function(self, levels: Array, aux: Aux) -> Callable[[Array], Array]:
        """For numbers: from eta as (row, draw) to y's quantile at each draw's own level."""
        raise NotImplementedError

    # For fitting.

    @abstractmethod
    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        """For eta as (row, output): the score, and a positive semidefinite curvature as
        (row, output, output). That is minus the Hessian where the log likelihood is concave."""

    @abstractmethod
    def largest_curvature(self, y: Array, aux: Aux) -> float:
        """About the most curvature that one observation has near a good fit."""

    @abstractmethod
    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        """Each output's best constant, or near it."""

    def site_rule(self, y: Array, offset: Array, count: Array) -> SiteRule:
        """How expectation propagation makes these rows' sites."""
        return Quadrature(self, y, offset, count)

    def stan_rows(self, phi: Array, y: Array, offset: Array, count: Array) -> RowArrays:
        """Phi, Y, offsets and count for the family's Stan file. Y is a matrix."""
        return phi, y[:, None], offset, count

    def strata(self, y: Array) -> Array:
        """A stratum for each row, so that a subsample or a fold can cover every class."""
        return y.astype(np.intp) if self.has_classes else np.zeros(len(y), np.intp)

    def separated(self, y: Array) -> list[tuple["Family", Array]]:
        """A family and a response for each output, taken alone."""
        return [(self, y)]

    def squeezed(self, eta: Array) -> Array:
        """From a last axis over the outputs to the shape that the methods above take."""
        return eta[..., 0] if self.outputs == 1 else eta

    # A family with auxiliary parameters overrides these too.

    def starting_aux(self) -> dict[str, float]:
        return {each.name: each.start for each in self.auxiliary} | self.known

    def updated_aux(
        self, y: Array, mean: Array, variance: Array, count: Array, aux: Aux
    ) -> dict[str, float]:
        """A step towards the values with most evidence, given each eta's posterior moments."""
        return {}

    def aux_precision(self, aux: Aux, freedom: float) -> Array:
        """The approximate posterior precision matrix of the inferred ones, unconstrained.

        `freedom` is the residual degrees of freedom.
        """
        return np.empty((0, 0))

    def response_scale(self, y: Array, weight: Array, *, centred: bool) -> tuple[float, float]:
        """The origin and unit by which y is standardised for the engines."""
        return 0.0, 1.0

    def in_units_of(self, unit: float) -> Self:
        """The same family for y / unit."""
        return self

    def having_spent(self, freedom: float) -> Self:
        """The same family, once the choice of the basis has used so many degrees of freedom."""
        return self

    # For projection onto few vectors. Where there is a scale, eta is in units of it.

    @abstractmethod
    def expected_mean(self, eta: Array) -> tuple[Array, Array]:
        """For eta as (row, draw, output): the canonical inverse link and its Jacobian, each
        averaged over the draws."""

    @abstractmethod
    def divergence(self, mean: Array, eta: Array) -> Array:
        """Each row's KL divergence from such a mean's distribution to eta's; both are
        (row, output)."""
