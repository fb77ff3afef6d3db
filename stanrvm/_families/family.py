"""What a family declares. No code outside this package asks which family it has.

Unless a method says otherwise, the linear predictor eta includes any offset. It has any
leading axes, and a last axis over the outputs if there are several. y and the auxiliary
parameters broadcast against the leading axes, so a dispersion may differ from row to row.
Where a formula writes the response as a `call` of two columns, y has a last axis over those.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from .._support.arrays import Array
from .auxiliary import Aux, Auxiliary
from .estimation import Estimator
from .links import CanonicalLink, Identity
from .sites import Quadrature, SiteRule


@dataclass(frozen=True)
class Family(ABC):
    """The distribution of a response, given its linear predictor and auxiliary parameters."""

    #: As `rvm(family=...)` spells it, and as a printed fit does. NUTS reads its likelihood
    #: from stan/families/<name>/.
    name: ClassVar[str]
    title: ClassVar[str]
    link: ClassVar[str]
    #: The scale on which a simpler model's predictions are matched to a fit's.
    canonical: ClassVar[CanonicalLink] = Identity()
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
    #: Whether a prediction's reasons are parts of eta, as a generalised linear model's are. If
    #: not, they are in the response's units.
    explains_link: ClassVar[bool] = True
    #: Whether a term can be added to eta with a known meaning.
    takes_offset: ClassVar[bool] = True
    #: The values that y may take, in words.
    support: ClassVar[str] = "numbers"

    @classmethod
    def create(cls, classes: int, noise: float | None) -> Self:
        """Make the family for a response of this many classes (0 for numbers), and the user's
        `noise=`.
        """
        return cls()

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
        return next((parameter for parameter in self.auxiliary if parameter.is_scale), None)

    @property
    def dispersion(self) -> Auxiliary | None:
        """The scale or dispersion, which `noise=` is about. It is the first parameter."""
        return next(
            (parameter for parameter in self.auxiliary if parameter.is_dispersion), None
        )

    @property
    def known(self) -> dict[str, float]:
        """The auxiliary parameters that the user fixed."""
        return {
            parameter.name: parameter.known
            for parameter in self.auxiliary
            if parameter.known is not None
        }

    @property
    def inferred(self) -> tuple[Auxiliary, ...]:
        return tuple(parameter for parameter in self.auxiliary if parameter.known is None)

    @property
    def growth(self) -> tuple[float, float] | None:
        """If the mean grows faster than eta: the power of it that eta is, with 0 for its log,
        and 1 if it grows upwards or -1 if downwards."""
        return (0.0, 1.0) if self.link == "log" else None

    def describe(self, response: str) -> str:
        """The family in words, for a printed fit, whose response has this name."""
        return self.title

    # How it is fitted, if that is as another family.

    @property
    def working(self) -> "Family":
        """The family that the engines are given."""
        return self

    def working_response(self, y: Array) -> Array:
        return y

    def log_jacobian(self, y: Array) -> Array:
        """The log of the working response's slope in y."""
        return np.zeros(len(y))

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
        """P(Y < y) and P(Y <= y).

        For a censored time, the span in which its CDF is known to lie.
        """
        at_most = self.cdf(y, eta, aux)
        mass = np.exp(self.log_likelihood(y, eta, aux)) if self.is_discrete else 0
        return np.maximum(at_most - mass, 0), at_most

    @abstractmethod
    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        """An independent response for each linear predictor."""

    def replicate(self, y: Array, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        """What might be `observed` if these rows were taken again, with no censoring."""
        return self.simulate(eta, aux, rng)

    def derived(self, aux: Aux) -> dict[str, Array]:
        """The auxiliary parameters as other packages report them, if that differs."""
        return {}

    def quantile_function(self, levels: Array, aux: Aux) -> Callable[[Array], Array]:
        """For numbers, a function from eta as (row, draw) to y's quantile at each draw's level.

        Where that is slow, it may be any y that has the same distribution over the draws.
        """
        raise NotImplementedError

    # For fitting.

    @abstractmethod
    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        """The score, and a positive semidefinite curvature as (row, output, output), for eta as
        (row, output).

        That is minus the Hessian where the log likelihood is concave.
        """

    @abstractmethod
    def largest_curvature(self, y: Array, aux: Aux) -> float:
        """About the most curvature that one observation has near a good fit."""

    @abstractmethod
    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        """Each output's best constant, or near it."""

    def estimator(self, used_dof: float = 0.0, ratio: Array | None = None) -> Estimator:
        """What estimates the auxiliary parameters."""
        return Estimator(self, used_dof, ratio)

    def site_rule(
        self, y: Array, offset: Array, count: Array, estimator: Estimator
    ) -> SiteRule:
        """How expectation propagation makes these rows' sites."""
        return Quadrature(estimator, y, offset, count)

    def quasi_weights(self, y: Array, eta: Array) -> Array:
        """Each row's variance under this family over its true one. With its log likelihood so
        weighted, an overdispersed row tells no more than it should (McCullagh and Nelder)."""
        return np.ones(len(y))

    def stan_response(self, y: Array, count: Array) -> Array:
        """The matrix Y, as the family's Stan file describes it."""
        return y.reshape(len(y), -1)

    def strata(self, y: Array) -> Array:
        """A stratum for each row, so that a subsample or a fold can cover every class."""
        return y.astype(np.intp) if self.has_classes else np.zeros(len(y), np.intp)

    def separated(self, y: Array) -> list[tuple["Family", Array]]:
        """A family and a response for each output, taken alone."""
        return [(self, y)]

    # For projection onto few vectors.

    def information(self, y: Array, eta: Array, aux: Aux) -> Array | None:
        """Each row's Fisher information about eta; None if the link is `canonical`."""
        return None

    def widened(self, aux: Aux, variance: float) -> tuple[dict[str, Array], float]:
        """The auxiliary parameters and the shift in eta that absorb this variance in it."""
        return {**aux}, 0.0
