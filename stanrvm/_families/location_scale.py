"""The base of y = eta + sigma * error, where the error is a scale mixture of normals."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._support.arrays import Array
from .auxiliary import Aux, Auxiliary, for_rows
from .estimation import Estimator
from .family import Family
from .sites import SiteRule, Sites

#: Added in quadrature to each residual of a standardised response, in fitting. It keeps
#: the posterior proper when the data have no noise.
JITTER = 1e-4
#: What an exponential prior adds to the precision of log(sigma). Its density falls ever more
#: steeply there, so this is its curvature at four times its mean.
_PRIOR_PRECISION = 4.0
#: Degrees of freedom used outside the weights leave at least this share of the residual ones,
#: which keeps the precision positive on a table that is all but interpolated.
_LEAST_RESIDUAL_SHARE = 0.25
#: Nor do they multiply the noise variance by more than 1 plus this in one step.
_MOST_INFLATION = 3.0


@dataclass(frozen=True)
class LocationScale(Family):
    """A location-scale family.

    `sigma` is the noise's scale if the user fixed it; otherwise it is inferred.
    """

    sigma: float | None = None
    link = "identity"
    is_discrete = False

    @classmethod
    def create(cls, classes: int, noise: float | None) -> Self:
        return cls(noise)

    @property
    def auxiliary(self) -> tuple[Auxiliary, ...]:
        prior = Auxiliary("sigma", shape=1, rate=1, start=0.3, is_scale=True)
        return (replace(prior, known=self.sigma, is_spread=True, is_dispersion=True),)

    @abstractmethod
    def log_error_density(self, squares: Array, aux: Aux) -> Array:
        """The standard error's log density, given its square."""

    @abstractmethod
    def error_precision(self, squares: Array, aux: Aux) -> Array:
        """The mixing precision's expectation, given the standard error's square."""

    @abstractmethod
    def error_quantiles(self, levels: Array, aux: Aux) -> Array: ...

    @abstractmethod
    def error_quadrature(self, aux: Aux) -> tuple[Array, Array]:
        """The standard errors, along a last axis, and the weights that give a
        transform's mean."""

    @abstractmethod
    def fisher_information(self, aux: Aux) -> Array:
        """One observation's Fisher information about all the auxiliary parameters,
        unconstrained.
        """

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        sigma = aux["sigma"]
        return self.log_error_density(((y - eta) / sigma) ** 2, aux) - np.log(sigma)

    def mean(self, eta: Array, aux: Aux) -> Array:
        return eta

    def quantile_function(self, levels: Array, aux: Aux) -> Callable[[Array], Array]:
        errors = aux["sigma"] * self.error_quantiles(levels, aux)
        return lambda eta: eta + errors

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        residual = y[:, None] - eta
        precision = (
            self.error_precision((residual / aux["sigma"]) ** 2, aux) / aux["sigma"] ** 2
        )
        return precision * residual, precision[..., None]

    def largest_curvature(self, y: Array, aux: Aux) -> float:
        return float(np.min(aux["sigma"])) ** -2

    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        return np.zeros(1)  # y less its offset is standardised.

    def estimator(self, used_dof: float = 0.0, ratio: Array | None = None) -> "ScaleEstimator":
        return ScaleEstimator(self, used_dof, ratio)

    def site_rule(
        self, y: Array, offset: Array, count: Array, estimator: Estimator
    ) -> SiteRule:
        return _VariationalSites(self, y - offset, count, estimator)

    def stan_response(self, y: Array, count: Array) -> Array:
        return np.column_stack([y, np.full(len(y), JITTER)])

    def response_scale(self, y: Array, weight: Array, *, centred: bool) -> tuple[float, float]:
        """The mean, and the root mean square about it."""
        share = weight / weight.sum()
        origin = float(share @ y) if centred else 0.0
        return origin, float(np.sqrt(share @ (y - origin) ** 2))

    def information(self, y: Array, eta: Array, aux: Aux) -> Array:
        """A normal's, whatever the error's own distribution."""
        return np.full(len(eta), aux["sigma"] ** -2)

    def widened(self, aux: Aux, variance: float) -> tuple[dict[str, Array], float]:
        return {**aux, "sigma": np.sqrt(aux["sigma"] ** 2 + variance)}, 0.0


def standard_units(
    family: Family, y: Array, weight: Array, *, centred: bool
) -> tuple[float, float]:
    """For a family with a scale: the origin and the unit by which y is standardised."""
    assert isinstance(family, LocationScale)
    return family.response_scale(y, weight, centred=centred)


def in_units_of(family: Family, unit: float) -> Family:
    """The same family for y / unit. Only a known sigma changes."""
    if isinstance(family, LocationScale) and family.sigma:
        return replace(family, sigma=family.sigma / unit)
    return family


class ScaleEstimator(Estimator):
    """Closed forms for sigma."""

    family: LocationScale

    def sigmas(self, aux: Aux) -> Array:
        """Each row's sigma, or one for all."""
        return for_rows(self.auxiliary, aux, self.ratio)["sigma"]

    def updated(
        self, y: Array, mean: Array, variance: Array, count: Array, aux: Aux
    ) -> dict[str, float]:
        """Re-estimate sigma.

        For a Gaussian this is Tipping's sigma^2 = |y - eta|^2 / (N - sum of gamma).
        """
        if self.family.sigma:
            return {**aux}
        noise = self.sigmas(aux) ** 2
        squares, variance = ((y - mean) ** 2 + JITTER**2) / noise, variance / noise
        weight = count * self.family.error_precision(squares + variance, aux)
        residual_dof = max(count.sum() - weight @ variance, min(count.sum() / 2, 1))
        # Subtracting used_dof from residual_dof has the same fixed point, but overshoots.
        allowance = min(self.used_dof, _MOST_INFLATION * residual_dof)
        growth = float(np.sqrt((weight @ squares + allowance) / residual_dof))
        return {**aux, "sigma": aux["sigma"] * growth}

    def precision(
        self, y: Array, eta: Array, count: Array, aux: Aux, residual_dof: float
    ) -> Array:
        of_priors = [
            _PRIOR_PRECISION + (0 if a.is_scale else a.rate * (aux[a.name] - a.lower))
            for a in self.auxiliary
        ]
        left = max(residual_dof - self.used_dof, _LEAST_RESIDUAL_SHARE * residual_dof)
        precision = left * self.family.fisher_information(aux) + np.diag(of_priors)
        inferred = [parameter.known is None for parameter in self.auxiliary]
        return precision[np.ix_(inferred, inferred)]

    def coupling(self, y: Array, eta: Array, aux: Aux) -> Array:
        """The error is symmetric, so its expectation is 0."""
        return np.zeros((len(y), len(self.inferred)))


class _VariationalSites(SiteRule):
    """Exact for a Gaussian, and a variational bound otherwise. `y` is less its offset."""

    needs_damping = False

    def __init__(
        self, family: LocationScale, y: Array, count: Array, estimator: Estimator
    ) -> None:
        self.family, self.y, self.count, self.used_dof = family, y, count, estimator.used_dof
        # One more degree of freedom gives the mode of log(sigma), which is never at sigma = 0.
        extra = min(count.sum() / 4, 1)
        self.estimator = family.estimator(self.used_dof + extra, estimator.ratio)

    def first(self) -> Sites:
        return self._sites(self.y**2, self.estimator.start())

    def updated(self, sites: Sites, mean: Array, variance: Array) -> Sites:
        aux = self.estimator.updated(self.y, mean, variance, self.count, sites.aux)
        return self._sites(self._squares(aux, mean, variance), aux)

    def log_normalisers(self, sites: Sites, mean: Array, variance: Array) -> Array:
        aux = sites.aux
        bound = self.family.log_error_density(self._squares(aux, mean, variance), aux)
        of_site = sites.shift * mean - sites.precision * (mean**2 + variance) / 2
        log_sigmas = np.log(self.estimator.sigmas(aux))
        return bound - (1 - self.used_dof / self.count.sum()) * log_sigmas - of_site

    def log_terms(self, sites: Sites, mean: Array, variance: Array) -> Iterator[Array]:
        for m in self.points(mean, variance):
            yield self.estimator.log_likelihood(self.y, m[:, None], sites.aux)[:, 0]

    def _sites(self, squares: Array, aux: Aux) -> Sites:
        precision = self.family.error_precision(squares, aux) / self.estimator.sigmas(aux) ** 2
        return Sites(precision, precision * self.y, aux)

    def _squares(self, aux: Aux, mean: Array, variance: Array) -> Array:
        """The expected squares of the standard errors."""
        return ((self.y - mean) ** 2 + variance + JITTER**2) / self.estimator.sigmas(aux) ** 2
