"""Numbers with heavy-tailed noise."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from .._support.arrays import Array, weighted_quantiles
from .auxiliary import Aux, Auxiliary
from .location_scale import JITTER, LocationScale, ScaleEstimator
from .quadrature_nodes import FEW

#: The prior of Juarez and Steel (2010), which is for nu less its lower bound.
_NU = Auxiliary("nu", shape=2.0, rate=0.1, start=5.0)
#: The spacing, in the log of that, of the differences behind a Newton step.
_SPACING = 0.25


@dataclass(frozen=True)
class StudentT(LocationScale):
    """y ~ Student-t(nu, eta, sigma), with the degrees of freedom nu inferred too."""

    #: Above 1 the noise has a mean.
    least_nu: float = 1.0
    name = "student_t"
    title = "Student-t noise"

    @property
    def auxiliary(self) -> tuple[Auxiliary, ...]:
        return (*super().auxiliary, replace(_NU, lower=self.least_nu))

    def log_error_density(self, squares: Array, aux: Aux) -> Array:
        nu = aux["nu"]
        constant = -special.betaln(nu / 2, 0.5) - 0.5 * np.log(nu)
        return constant - (nu + 1) / 2 * np.log1p(squares / nu)

    def error_precision(self, squares: Array, aux: Aux) -> Array:
        return (aux["nu"] + 1) / (aux["nu"] + squares)

    def error_quantiles(self, levels: Array, aux: Aux) -> Array:
        return special.stdtrit(aux["nu"], levels)

    def error_quadrature(self, aux: Aux) -> tuple[Array, Array]:
        """Through a logarithm the far tails would decide the mean, so the normal with the same
        central 90% stands in. Only fits of format 6 have a Student-t under a transform.
        """
        sd = self.error_quantiles(np.array(0.95), aux) / special.ndtri(0.95)
        return np.multiply.outer(sd, FEW[0]), FEW[1]

    def fisher_information(self, aux: Aux) -> Array:
        nu = aux["nu"]
        of_nu = (special.polygamma(1, nu / 2) - special.polygamma(1, (nu + 1) / 2)) / 4
        of_nu -= (nu + 5) / (2 * nu * (nu + 1) * (nu + 3))
        excess = nu - self.least_nu
        cross = -2 * excess / ((nu + 1) * (nu + 3))
        return np.array([[2 * nu / (nu + 3), cross], [cross, of_nu * excess**2]])

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        return special.stdtr(aux["nu"], (y - eta) / aux["sigma"])

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        return eta + aux["sigma"] * rng.standard_t(aux["nu"], eta.shape)

    def estimator(self, used_dof: float = 0.0, ratio: Array | None = None) -> ScaleEstimator:
        return _StudentEstimator(self, used_dof, ratio)

    def response_scale(self, y: Array, weight: Array, *, centred: bool) -> tuple[float, float]:
        """The median, and the 68th percentile of the distance from it unless that is zero."""
        share = weight / weight.sum()
        origin = float(weighted_quantiles(y, share, 0.5)) if centred else 0.0
        distances = np.abs(y - origin)
        unit = float(weighted_quantiles(distances, share, 0.68))
        return origin, unit or float(np.sqrt(share @ distances**2))


class _StudentEstimator(ScaleEstimator):
    """Estimates sigma, and takes a Newton step in the unconstrained nu under its prior."""

    def updated(
        self, y: Array, mean: Array, variance: Array, count: Array, aux: Aux
    ) -> dict[str, float]:
        squares = ((y - mean) ** 2 + JITTER**2 + variance) / self.sigmas(aux) ** 2
        prior = self.auxiliary[1]
        logs = prior.unconstrained(aux["nu"]) + _SPACING * np.array([-1, 0, 1])
        low, here, high = (
            count @ self.family.log_error_density(squares, {"nu": prior.constrained(t)})
            + prior.shape * t
            - prior.rate * np.exp(t)
            for t in logs
        )
        step = _SPACING * (high - low) / 2 / max(2 * here - high - low, 1e-9)
        nu = float(prior.constrained(logs[1] + np.clip(step, -1, 1)))
        return super().updated(y, mean, variance, count, aux) | {"nu": nu}
