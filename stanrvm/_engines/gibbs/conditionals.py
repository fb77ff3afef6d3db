"""The full conditionals of Wang, Sun and He. Each array has chains as its first axis."""

from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.linalg import lapack

from ..._model.problem import Problem
from ..._support.arrays import Array
from ..._support.extras import require
from ...priors import Generic, Hierarchical
from .slice_sampling import slice_step

Rng = np.random.Generator

#: Beyond this, exp(-|logit|) is below a double's precision.
_LARGE_LOGIT = 50.0


def draw_polya_gamma(count: Array, logit: Array, rng: Rng) -> Array:
    """Devroye's method is exact for whole counts, but the library's underflows at large logits.

    There the law is the inverse Gaussian, but for a share of about count * exp(-|logit|).
    """
    polya_gamma = require("polyagamma", "engine='gibbs'").random_polyagamma
    size = np.abs(logit)
    is_large = size > _LARGE_LOGIT
    omega: Array = polya_gamma(
        count, np.where(is_large, 0, logit), method="devroye", random_state=rng
    )
    large_counts = np.broadcast_to(count, logit.shape)[is_large]
    omega[is_large] = rng.wald(large_counts / (2 * size[is_large]), large_counts**2 / 4)
    return omega


def draw_w(problem: Problem, w: Array, alpha: Array, rng: Rng) -> Array:
    """Draw all the weights at once, the paper's (3.3). Given Polya-Gamma variables they are
    normal.

    Polson, Scott and Windle (2013).
    """
    phi, offset, count = problem.phi, problem.offset, problem.count
    omega = draw_polya_gamma(count, w @ phi.T + offset, rng)
    pull = phi.T @ (count * (problem.y - 0.5))
    result = np.empty_like(w)
    for chain, noise in enumerate(rng.normal(size=w.shape)):
        precision, shift = problem.prior(alpha[chain])
        scaled = phi * np.sqrt(omega[chain])[:, None]
        total = scaled.T @ scaled
        total.flat[:: len(total) + 1] += precision
        factor = lapack.dpotrf(total, lower=1)[0]
        linear = pull - phi.T @ (omega[chain] * offset) + shift
        whitened = lapack.dtrtrs(factor, linear, lower=1)[0]
        result[chain] = lapack.dtrtrs(factor, whitened + noise, lower=1, trans=1)[0]
    return result


def draw_alpha(prior: Generic, w: Array, rng: Rng) -> Array:
    """Draw the precisions, the paper's (3.4)."""
    assert prior.b is not None
    return rng.gamma(prior.a + 0.5, 1 / (prior.b + w**2 / 2))


def _log_normal(w: Array, eta: Array) -> Array:
    """log N(w | 0, exp(-eta)), less its constant."""
    return (eta - np.exp(eta) * w**2) / 2


@dataclass
class Hierarchy:
    """The state of (4.2) and (4.3). mu, rho and tau have one value a chain."""

    prior: Hierarchical
    eta: Array
    mu: Array
    rho: Array
    tau: Array

    def update(self, w: Array, rng: Rng) -> None:
        """Steps 2 to 5 of Algorithm 3, then a move that speeds their mixing."""
        with np.errstate(all="ignore"):
            self.draw_eta(w, rng)
            self.draw_rho(rng)
            self.draw_mu(rng)
            self.draw_tau(rng)
            self.interweave(w, rng)

    @property
    def size(self) -> int:
        """The paper's n + 1."""
        return self.eta.shape[1]

    @property
    def _centre(self) -> Array:
        return self.eta.mean(axis=1)

    def _sums(self) -> tuple[Array, Array]:
        """The squares of eta - mu across the direction of all ones, and along it."""
        centre = self._centre
        across = ((self.eta - centre[:, None]) ** 2).sum(axis=1)
        return across, self.size * (centre - self.mu) ** 2

    def _along(self, rho: Array) -> Array:
        """The paper's 1 + n rho: Sigma's eigenvalue along all ones. The rest are 1 - rho."""
        return 1 + (self.size - 1) * rho

    def draw_eta(self, w: Array, rng: Rng) -> None:
        """Draw the log precisions, the paper's (4.4).

        Given the factor that they share, the etas are independent.
        """
        share = self.size * self.rho / self._along(self.rho)
        spread = self.tau * np.sqrt(self.rho * (1 - share))
        common = rng.normal(self.mu + share * (self._centre - self.mu), spread)
        centre, sd = common[:, None], (self.tau * np.sqrt(1 - self.rho))[:, None]
        self.eta = slice_step(
            lambda eta: _log_normal(w, eta) - 0.5 * ((eta - centre) / sd) ** 2,
            self.eta,
            5 * np.minimum(sd, 2),
            rng,
        )

    def draw_rho(self, rng: Rng) -> None:
        """Draw their correlation, the paper's (4.5)."""
        across, along = self._sums() / self.tau**2

        def log_density(rho: Array) -> Array:
            value = (self.size - 1) * np.log(1 - rho) + across / (1 - rho)
            value += np.log(self._along(rho)) + along / self._along(rho)
            return np.where(rho > 0, -value / 2, -np.inf)

        self.rho = slice_step(log_density, self.rho, 0.5, rng)

    def draw_mu(self, rng: Rng) -> None:
        """Draw mu from the paper's (4.6) times its prior: cut to its bounds, or shrunk to its
        mean.
        """
        mean = self._centre
        variance = self.tau**2 * self._along(self.rho) / self.size
        if self.prior.mu_bounds:
            self.mu = truncated_normal(mean, np.sqrt(variance), *self.prior.mu_bounds, rng)
            return
        share = variance / (variance + self.prior.mu_sd**2)
        mean += share * (self.prior.mu_mean - mean)
        self.mu = rng.normal(mean, self.prior.mu_sd * np.sqrt(share))

    def draw_tau(self, rng: Rng) -> None:
        """Draw tau, the paper's (4.7).

        The half-normal prior has no such closed form, and is sliced.
        """
        across, along = self._sums()
        squares = across / (1 - self.rho) + along / self._along(self.rho)
        if self.prior.c and self.prior.d:
            shape, rate = self.prior.c + self.size / 2, self.prior.d + squares / 2
            self.tau = rng.gamma(shape, 1 / rate) ** -0.5
            return

        def log_density(t: Array) -> Array:
            return self._log_prior_of_log_tau(t) - self.size * t - squares * np.exp(-2 * t) / 2

        self.tau = np.exp(slice_step(log_density, np.log(self.tau), 4 / self.size**0.5, rng))

    def interweave(self, w: Array, rng: Rng) -> None:
        """Redraw mu, tau and rho with eta's standardised values fixed (Yu and Meng, 2011).

        Under the published prior tau is near 0.03, so eta pins mu and mu pins eta, and
        the steps above take thousands of sweeps to cross the posterior. Each draw here
        is from another exact conditional of that same posterior.
        """
        centre = self._centre
        along = (centre - self.mu) / (self.tau * np.sqrt(self._along(self.rho)))
        across = (self.eta - centre[:, None]) / (self.tau * np.sqrt(1 - self.rho))[:, None]

        def eta(mu: Array, tau: Array, rho: Array) -> Array:
            level = mu + tau * np.sqrt(self._along(rho)) * along
            return level[:, None] + (tau * np.sqrt(1 - rho))[:, None] * across

        def fit(mu: Array, tau: Array, rho: Array) -> Array:
            return _log_normal(w, eta(mu, tau, rho)).sum(axis=1)

        self.mu = slice_step(
            lambda mu: fit(mu, self.tau, self.rho) + self._log_prior_of_mu(mu),
            self.mu,
            6 / self.size**0.5,
            rng,
        )
        log_tau = slice_step(
            lambda t: fit(self.mu, np.exp(t), self.rho) + self._log_prior_of_log_tau(t),
            np.log(self.tau),
            3.0,
            rng,
        )
        self.tau = np.exp(log_tau)
        self.rho = slice_step(
            lambda rho: np.where(rho > 0, fit(self.mu, self.tau, rho), -np.inf),
            self.rho,
            1.5,
            rng,
        )
        self.eta = eta(self.mu, self.tau, self.rho)

    def rescale(self, problem: Problem, w: Array, rng: Rng) -> Array:
        """Shift mu and every eta by one amount, with each w exp(eta / 2) fixed.

        Small weights keep their precisions large and the reverse; this moves both.
        """
        first = problem.fixed
        fixed = w[:, :first] @ problem.phi[:, :first].T
        shrunk = w[:, first:] @ problem.phi[:, first:].T

        def log_density(mu: Array) -> Array:
            f = fixed + np.exp((self.mu - mu) / 2)[:, None] * shrunk
            return problem.log_likelihood(f) + self._log_prior_of_mu(mu)

        mu = slice_step(log_density, self.mu, 3.0, rng)
        shift = (mu - self.mu)[:, None]
        self.mu, self.eta = mu, self.eta + shift
        return np.hstack([w[:, :first], w[:, first:] * np.exp(-shift / 2)])

    def _log_prior_of_mu(self, mu: Array) -> Array:
        if self.prior.mu_bounds:
            low, high = self.prior.mu_bounds
            return np.where((low <= mu) & (mu <= high), 0, -np.inf)
        return -0.5 * ((mu - self.prior.mu_mean) / self.prior.mu_sd) ** 2

    def _log_prior_of_log_tau(self, t: Array) -> Array:
        if self.prior.c and self.prior.d:
            return -2 * self.prior.c * t - self.prior.d * np.exp(-2 * t)
        return t - np.exp(2 * t) / (2 * self.prior.tau_scale**2)


def truncated_normal(mean: Array, sd: Array, low: float, high: float, rng: Rng) -> Array:
    """Draw a truncated normal by the inverse CDF, in logs and in the nearer tail, so that far
    bounds stay exact.
    """
    sign = np.where(mean < (low + high) / 2, -1, 1)
    ends = special.log_ndtr(sign * (np.array([[low], [high]]) - mean) / sd)
    u = rng.random(len(mean))
    z = special.ndtri_exp(np.logaddexp(ends[0] + np.log(u), ends[1] + np.log1p(-u)))
    return np.clip(mean + sign * sd * z, low, high)
