"""What a family declares. No code outside this package asks which family it has.

Unless a method says otherwise, the linear predictor eta includes any offset. It has any
leading axes, and a last axis over the outputs if there are several. y and the auxiliary
parameters broadcast against the leading axes. Where a formula writes the response as a `call`
of two columns, y has a last axis over those.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from .._support.arrays import Array
from .auxiliary import Aux, Auxiliary
from .sites import COARSE, Quadrature, SiteRule

#: Phi, y, the offsets and the counts, with a row each.
RowArrays = tuple[Array, Array, Array, Array]

#: The spacing of differences in an unconstrained auxiliary parameter.
_SPACING = 1e-2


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
    #: Whether the classes are grades, coded in their order.
    is_ordered: ClassVar[bool] = False
    #: The function by which a formula gives a response of two columns, and what they are.
    call: ClassVar[str | None] = None
    has_trials: ClassVar[bool] = False
    has_censoring: ClassVar[bool] = False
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

    def for_totals(self, totals: Array) -> Self:
        """The same family, parametrised to suit classes of these sizes."""
        return self

    @property
    def class_count(self) -> int:
        return 2 if self.has_classes else 0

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

    def observed(self, y: Array) -> Array:
        """One number for each response, on the scale of the `mean`."""
        return y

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

    def cdf_bounds(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        """For a response of two columns: the span of the CDF in which it is known to lie."""
        raise NotImplementedError

    @abstractmethod
    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        """An independent response for each linear predictor."""

    def replicate(self, y: Array, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        """What might be `observed` if these rows were taken again, with no censoring."""
        return self.simulate(eta, aux, rng)

    def derived(self, aux: Aux) -> dict[str, Array]:
        """The auxiliary parameters as other packages report them, if that differs."""
        return {}

    def cutpoints(self, aux: Aux) -> Array:
        """For grades: the values of eta at which they meet, along a last axis."""
        raise NotImplementedError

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

    def sufficient_rows(self, phi: Array, y: Array, offset: Array, count: Array) -> RowArrays:
        """As few rows as have the same likelihood."""
        return phi, y, offset, count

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

    # For the auxiliary parameters. Slopes and precisions are in the unconstrained ones.

    def starting_aux(self) -> dict[str, float]:
        return {each.name: each.start for each in self.auxiliary} | self.known

    def aux_slopes(self, y: Array, eta: Array, weight: Array, aux: Aux) -> tuple[Array, Array]:
        """The gradient and curvature of the log likelihood, summed under (row, point) weights.

        By default it is by differences, for a family with one auxiliary parameter.
        """
        (each,) = self.inferred
        low, here, high = (
            float(np.vdot(weight, self.log_likelihood(y[:, None], eta, {each.name: value})))
            for value in (each.moved(aux[each.name], k * _SPACING) for k in (-1, 0, 1))
        )
        curvature = max((2 * here - low - high) / _SPACING**2, 0)
        return np.array([(high - low) / (2 * _SPACING)]), np.array([[curvature]])

    def _posterior_slopes(
        self, y: Array, eta: Array, weight: Array, aux: Aux
    ) -> tuple[Array, Array]:
        gradient, curvature = self.aux_slopes(y, eta, weight, aux)
        pulls = np.array([each.rate * (aux[each.name] - each.lower) for each in self.inferred])
        return gradient + [a.shape for a in self.inferred] - pulls, curvature + np.diag(pulls)

    def stepped_aux(self, y: Array, eta: Array, weight: Array, aux: Aux) -> dict[str, float]:
        """A Newton step of EM, where each row's eta takes some points with these weights."""
        if not self.inferred:
            return {}
        gradient, curvature = self._posterior_slopes(y, eta, weight, aux)
        steps = np.clip(np.linalg.solve(curvature, gradient), -1, 1)
        moves = zip(self.inferred, steps, strict=True)
        return {each.name: each.moved(aux[each.name], step) for each, step in moves}

    def updated_aux(
        self, y: Array, mean: Array, variance: Array, count: Array, aux: Aux
    ) -> dict[str, float]:
        """A step towards the values with most evidence, given each eta's posterior moments."""
        eta = mean[:, None] + np.sqrt(variance)[:, None] * COARSE[0]
        return self.stepped_aux(y, eta, count[:, None] * COARSE[1], aux)

    def aux_precision(
        self, y: Array, eta: Array, count: Array, aux: Aux, freedom: float
    ) -> Array:
        """The approximate posterior precision matrix of the inferred ones, given each eta.

        `freedom` is the residual degrees of freedom.
        """
        if not self.inferred:
            return np.empty((0, 0))
        # The prior's curvature at its own mode stands in where the data are flat.
        least = np.diag([each.shape for each in self.inferred]) / 2
        return self._posterior_slopes(y, eta[:, None], count[:, None], aux)[1] + least

    def aux_coupling(self, y: Array, eta: Array, aux: Aux) -> Array:
        """(row, inferred parameter): the derivative of the score in eta."""
        coupling = np.empty((len(y), len(self.inferred)))
        for column, each in zip(coupling.T, self.inferred, strict=True):
            low, high = (
                self.derivatives(y, eta[:, None], {**aux, each.name: value})[0][:, 0]
                for value in (each.moved(aux[each.name], k * _SPACING) for k in (-1, 1))
            )
            column[:] = (high - low) / (2 * _SPACING)
        return coupling

    def response_scale(self, y: Array, weight: Array, *, centred: bool) -> tuple[float, float]:
        """The origin and unit by which y is standardised for the engines."""
        return 0.0, 1.0

    def in_units_of(self, unit: float) -> Self:
        """The same family for y / unit."""
        return self

    def having_spent(self, freedom: float) -> Self:
        """The same family, once the choice of the basis has used so many degrees of freedom."""
        return self

    # For projection onto few vectors.

    def expected_mean(self, eta: Array) -> tuple[Array, Array]:
        """For eta as (row, draw, output): the inverse link and its Jacobian, each averaged
        over the draws. By default it is eta itself that is matched."""
        return expected_identity(eta)

    def divergence(self, mean: Array, eta: Array) -> Array:
        """Each row's KL divergence from such a mean's distribution to eta's, in the
        exponential family whose canonical link that is. Both are (row, output)."""
        return normal_divergence(mean, eta)

    def information(self, y: Array, eta: Array, aux: Aux) -> Array | None:
        """Each row's Fisher information about eta; None where `divergence` is exact."""
        return None

    def widened(self, aux: Aux, variance: float) -> tuple[dict[str, Array], float]:
        """The auxiliary parameters and the shift in eta that absorb this variance in it."""
        return {**aux}, 0.0


def expected_identity(eta: Array) -> tuple[Array, Array]:
    return eta.mean(axis=1), np.ones((len(eta), 1, 1))


def normal_divergence(mean: Array, eta: Array) -> Array:
    """Between normals of variance 1."""
    return (mean - eta)[:, 0] ** 2 / 2
