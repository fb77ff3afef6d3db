"""The paper's model written from its formulas with scipy, sharing no code with the package."""

import numpy as np
from arviz_stats.base import array_stats
from scipy import special, stats

from stanrvm import Generic


def log_likelihood(model, w):
    """(2.1), for weights with any leading axes."""
    f = w @ model.phi.T
    return (
        model.y * special.log_expit(f) + (1 - model.y) * special.log_expit(-f)
    ) @ model.count


def covariance(size, rho, tau):
    """(4.2)."""
    return tau**2 * ((1 - rho) * np.eye(size) + rho * np.ones((size, size)))


def log_hyperprior(prior, mu, rho, tau):
    """(4.3), as a density in mu, rho and tau."""
    total = stats.uniform.logpdf(rho)
    if prior.mu_bounds:
        low, high = prior.mu_bounds
        total += stats.uniform.logpdf(mu, low, high - low)
    else:
        total += stats.norm.logpdf(mu, prior.mu_mean, prior.mu_sd)
    if prior.c:
        return (
            total + stats.gamma.logpdf(tau**-2, prior.c, scale=1 / prior.d) + np.log(2 / tau**3)
        )
    return total + stats.halfnorm.logpdf(tau, scale=prior.tau_scale)


def prior_draws(model, prior, size, rng):
    """Independent draws of w, log alpha and the hyperparameters."""
    scalars = {}
    if isinstance(prior, Generic):
        eta = np.log(rng.gamma(prior.a, 1 / prior.b, (size, model.shrunk)))
    else:
        rho = rng.random(size)
        if prior.mu_bounds:
            mu = rng.uniform(*prior.mu_bounds, size)
        else:
            mu = rng.normal(prior.mu_mean, prior.mu_sd, size)
        if prior.c:
            tau = rng.gamma(prior.c, 1 / prior.d, size) ** -0.5
        else:
            tau = np.abs(rng.normal(0, prior.tau_scale, size))
        roots = np.linalg.cholesky(
            covariance(model.shrunk, rho[:, None, None], tau[:, None, None])
        )
        eta = mu[:, None] + (roots @ rng.normal(size=(size, model.shrunk, 1)))[..., 0]
        scalars = {"mu": mu, "rho": rho, "tau": tau}
    fixed = rng.normal(model.intercept_mean, model.intercept_sd, (size, model.intercepts))
    return np.hstack([fixed, rng.normal(0, np.exp(-eta / 2))]), eta, scalars


def statistics(model, w, eta, scalars):
    """Bounded or light-tailed functions of a draw, whose means test location and spread."""
    soft = np.arcsinh(30 * w)  # Logarithmic beyond the smallest prior scale, 0.03.
    columns = [soft, soft**2, eta, eta**2, special.expit(w @ model.phi.T)]
    for name, values in scalars.items():
        values = np.log(values) if name == "tau" else values
        columns += [values[..., None], values[..., None] ** 2]
    return np.concatenate(columns, axis=-1)


def importance_means(model, prior, size=600_000):
    """Posterior means of the statistics, and their standard errors, from prior draws."""
    draws = prior_draws(model, prior, size, np.random.default_rng(0))
    weight = special.softmax(log_likelihood(model, draws[0]))
    values = statistics(model, *draws)
    mean = weight @ values
    return mean, np.sqrt(weight**2 @ (values - mean) ** 2)


def chain_means(model, draws):
    """The same from Markov chains."""
    values = statistics(model, draws.w, np.log(draws.alpha), draws.scalars)
    error = array_stats.mcse(values, chain_axis=0, draw_axis=1)
    return values.mean(axis=(0, 1)), error


def largest_z(first, second):
    """The largest difference between two sets of means, in standard errors."""
    return np.max(np.abs(first[0] - second[0]) / np.hypot(first[1], second[1]))
