"""A numeric response: y = f + sigma * error."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._arrays import Array
from .family import Family, Noise

#: Added in quadrature to each residual of a standardised response, in fitting. It keeps
#: the posterior proper when the data have no noise.
JITTER = 1e-4
#: nu - 1 ~ Gamma(shape, rate), as in stan/functions/likelihood.stan.
NU_SHAPE, NU_RATE = 2.0, 0.1
_FIRST_SIGMA, _FIRST_NU = 0.3, 5.0
_NU_STEP = 0.25


@dataclass(frozen=True)
class Regression(Family):
    """`sigma` is the noise if the user fixed it; otherwise it is inferred."""

    sigma: float | None = None

    def inverse_link(self, f: Array) -> Array:
        return f

    def log_likelihood(self, y: Array, f: Array, noise: Noise) -> Array:
        return self.log_standard(((y - f) / noise["sigma"]) ** 2, noise) - np.log(
            noise["sigma"]
        )

    def derivatives(self, y: Array, f: Array, noise: Noise) -> tuple[Array, Array]:
        residual = y[:, None] - f
        precision = self.trust((residual / noise["sigma"]) ** 2, noise) / noise["sigma"] ** 2
        return precision * residual, precision[..., None]

    def natural_mean(self, f: Array) -> tuple[Array, Array]:
        return f.mean(axis=1), np.ones((len(f), 1, 1))

    def divergence(self, mean: Array, f: Array) -> Array:
        return (mean - f)[:, 0] ** 2 / 2

    def strata(self, y: Array) -> Array:
        return np.zeros(len(y), np.intp)

    def base_link(self, y: Array, count: Array) -> Array:
        return np.zeros(1)  # The response is standardised.

    @abstractmethod
    def log_standard(self, squares: Array, noise: Noise) -> Array:
        """The error's log density, given its square."""

    @abstractmethod
    def trust(self, squares: Array, noise: Noise) -> Array:
        """A row's expected precision, as a multiple of 1 / sigma^2."""

    @abstractmethod
    def error_quantiles(self, levels: Array, noise: Noise) -> Array:
        """The inverse of the error's distribution function."""

    @abstractmethod
    def errors(self, shape: tuple[int, ...], noise: Noise, rng: np.random.Generator) -> Array:
        """Independent draws of the error."""

    @abstractmethod
    def information(self, noise: Noise) -> Array:
        """One row's Fisher information about log sigma and, if any, log(nu - 1)."""

    def noise_precision(self, noise: Noise, free: float) -> tuple[Array, Array]:
        """Which of log sigma and log(nu - 1) are inferred, and about how precisely.

        `free` is the rows' degrees of freedom that the fit leaves over.
        """
        precision = free * self.information(noise)
        # The priors end in steep walls, which count for more than their curvature here.
        precision += np.diag([4, 4 + NU_RATE * (noise.get("nu", 2) - 1)][: len(precision)])
        inferred = np.arange(int(self.sigma is not None), len(precision))
        return inferred, precision[np.ix_(inferred, inferred)]

    def first_noise(self) -> dict[str, float]:
        """Where a search starts, for a standardised response."""
        return {"sigma": self.sigma or _FIRST_SIGMA}

    def refitted(
        self, residual: Array, variance: Array, count: Array, noise: Noise
    ) -> dict[str, float]:
        """A step towards the noise with most evidence, given f's posterior on each row.

        For a Gaussian this is Tipping's sigma^2 = |y - f|^2 / (N - sum of gamma).
        """
        if self.sigma:
            return {**noise}
        squares, scale = residual**2 + JITTER**2, noise["sigma"] ** 2
        weight = count * self.trust((squares + variance) / scale, noise)
        free = max(count.sum() - weight @ variance / scale, min(count.sum() / 2, 1))
        return {**noise, "sigma": float(np.sqrt(weight @ squares / free))}


@dataclass(frozen=True)
class Gaussian(Regression):
    name = "gaussian"
    title = "Gaussian noise"

    def log_standard(self, squares: Array, noise: Noise) -> Array:
        return -0.5 * (squares + np.log(2 * np.pi))

    def trust(self, squares: Array, noise: Noise) -> Array:
        return np.ones_like(squares)

    def error_quantiles(self, levels: Array, noise: Noise) -> Array:
        return special.ndtri(levels)

    def errors(self, shape: tuple[int, ...], noise: Noise, rng: np.random.Generator) -> Array:
        return rng.standard_normal(shape)

    def information(self, noise: Noise) -> Array:
        return np.array([[2.0]])


@dataclass(frozen=True)
class StudentT(Regression):
    """The error is Student-t with nu degrees of freedom, which are inferred too."""

    name = "student_t"
    title = "Student-t noise"

    def log_standard(self, squares: Array, noise: Noise) -> Array:
        nu = noise["nu"]
        constant = -special.betaln(nu / 2, 0.5) - 0.5 * np.log(nu)
        return constant - (nu + 1) / 2 * np.log1p(squares / nu)

    def trust(self, squares: Array, noise: Noise) -> Array:
        return (noise["nu"] + 1) / (noise["nu"] + squares)

    def error_quantiles(self, levels: Array, noise: Noise) -> Array:
        return special.stdtrit(noise["nu"], levels)

    def errors(self, shape: tuple[int, ...], noise: Noise, rng: np.random.Generator) -> Array:
        return rng.standard_t(noise["nu"], shape)

    def information(self, noise: Noise) -> Array:
        nu = noise["nu"]
        own = (special.polygamma(1, nu / 2) - special.polygamma(1, (nu + 1) / 2)) / 4
        own -= (nu + 5) / (2 * nu * (nu + 1) * (nu + 3))
        cross = -2 * (nu - 1) / ((nu + 1) * (nu + 3))
        return np.array([[2 * nu / (nu + 3), cross], [cross, own * (nu - 1) ** 2]])

    def first_noise(self) -> dict[str, float]:
        return super().first_noise() | {"nu": _FIRST_NU}

    def refitted(
        self, residual: Array, variance: Array, count: Array, noise: Noise
    ) -> dict[str, float]:
        """Also a Newton step in log(nu - 1), under its prior."""
        squares = (residual**2 + JITTER**2 + variance) / noise["sigma"] ** 2
        logs = np.log(noise["nu"] - 1) + _NU_STEP * np.array([-1, 0, 1])
        low, here, high = (
            count @ self.log_standard(squares, {"nu": 1 + np.exp(t)})
            + NU_SHAPE * t
            - NU_RATE * np.exp(t)
            for t in logs
        )
        move = _NU_STEP * (high - low) / 2 / max(2 * here - high - low, 1e-9)
        nu = 1 + float(np.exp(logs[1] + np.clip(move, -1, 1)))
        return super().refitted(residual, variance, count, noise) | {"nu": nu}
