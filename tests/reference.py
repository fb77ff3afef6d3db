"""The paper's model written from its formulas with scipy, sharing no code with the package."""

import numpy as np
from arviz_stats.base import array_stats
from scipy import special, stats

from stanrvm import Generic


def linear(model, w, b=None):
    """(..., row, output)."""
    f = model.phi @ w.reshape(*w.shape[:-1], model.phi.shape[1], -1)
    if b is not None and model.groups:
        f = f + (b[..., model.groups.effect] * model.groups.value).sum(axis=-1, keepdims=True)
    return f + model.offset[:, None]


def law(family, f, scalars, trials=None, ratio=1.0):
    """The distribution of a count, an amount or a lifetime. `ratio` multiplies its
    dispersion."""
    own = {name: np.asarray(value)[..., None] * ratio for name, value in scalars.items()}
    mean = np.exp(np.minimum(f, 500))
    if family == "beta":
        return stats.beta(*(special.expit(each) / own["dispersion"] ** 2 for each in (f, -f)))
    if family == "lognormal":
        return stats.lognorm(own["sigma"], scale=mean)
    if family == "negative_binomial":
        return stats.nbinom(own["dispersion"] ** -2, 1 / (1 + mean * own["dispersion"] ** 2))
    if family == "gamma":
        return stats.gamma(own["cv"] ** -2, scale=mean * own["cv"] ** 2)
    if family == "weibull":
        return stats.weibull_min(1 / own["scale"], scale=mean)
    return stats.binom(trials, special.expit(f))


def cutpoints(family, scalars):
    gaps = [np.asarray(scalars[f"gap[{k}]"]) for k in range(2, family.classes)]
    cuts = np.cumsum(np.stack([0 * gaps[0], *gaps], axis=-1), axis=-1)
    return cuts - cuts[..., [family.anchor]]


def log_likelihood(model, w, scalars=None, b=None, ratio=1.0):
    """(2.1) or its like, for weights and noise with any leading axes."""
    f, name = linear(model, w, b), model.family.name
    if name == "ordinal":
        at_most = special.expit(cutpoints(model.family, scalars)[..., None, :] - f)
        probabilities = np.diff(at_most, prepend=0, append=1)
        each = np.log(probabilities[..., np.arange(len(model.y)), model.y.astype(int)])
    elif name == "binomial":
        each = law(name, f[..., 0], {}, model.y.sum(axis=1)).logpmf(model.y[:, 0])
    elif name in ("weibull", "lognormal"):
        life, (time, event) = law(name, f[..., 0], scalars, ratio=ratio), model.y.T
        each = np.where(event, life.logpdf(time), life.logsf(time))
    elif name in ("gamma", "beta"):
        each = law(name, f[..., 0], scalars, ratio=ratio).logpdf(model.y)
    elif name == "negative_binomial":
        each = law(name, f[..., 0], scalars, ratio=ratio).logpmf(model.y)
    elif name == "categorical":
        each = special.log_softmax(f, axis=-1)[
            ..., np.arange(len(model.y)), model.y.astype(int)
        ]
    elif name == "bernoulli":
        each = special.log_expit((2 * model.y - 1) * f[..., 0])
    elif name == "poisson":
        each = stats.poisson.logpmf(model.y, np.exp(np.minimum(f[..., 0], 500)))
    else:
        sigma = np.asarray(model.family.sigma or scalars["sigma"])[..., None] * ratio
        if name == "gaussian":
            each = stats.norm.logpdf(model.y, f[..., 0], sigma)
        else:
            each = stats.t.logpdf(
                model.y, np.asarray(scalars["nu"])[..., None], f[..., 0], sigma
            )
    return each @ model.count


def noise_priors(model):
    """Of what is inferred."""
    priors = {"sigma": stats.expon(), "nu": stats.gamma(2, loc=1, scale=10)}
    names = {"gaussian": ["sigma"], "student_t": ["sigma", "nu"]}.get(model.family.name, [])
    found = {n: priors[n] for n in names if n == "nu" or not model.family.sigma}
    found |= {
        "negative_binomial": {"dispersion": stats.expon(1e-3)},
        "beta": {"dispersion": stats.expon(1e-3)},
        "lognormal": {"sigma": stats.expon(1e-4)},
        "gamma": {"cv": stats.expon(1e-4)},
        "weibull": {"scale": stats.expon(1e-4)},
    }.get(model.family.name, {})
    if model.family.name == "flexible":
        found |= {f"baseline_slope[{k}]": stats.gamma(2, scale=0.5) for k in (1, 2, 3)}
    if model.family.name == "ordinal":
        found |= {f"gap[{k}]": stats.expon(0, 4) for k in range(2, model.family.classes)}
    return found | {each.name: stats.expon() for each in model.group_sds}


def effect_sds(model, scalars):
    """(..., effect)."""
    if not model.groups:
        return np.empty(0)
    sds = np.stack([scalars[each.name] for each in model.group_sds], axis=-1)
    return sds.repeat(np.diff(model.groups.starts), axis=-1)


def simulate(model, w, scalars, rng, b=None):
    """A response for each row, from one draw."""
    f, name = linear(model, w, b), model.family.name
    if name == "ordinal":
        latent = f[:, 0] + rng.logistic(size=len(f))
        return 1.0 * np.digitize(latent, cutpoints(model.family, scalars))
    if name in ("binomial", "weibull", "lognormal", "gamma", "beta", "negative_binomial"):
        y = 1.0 * law(name, f[:, 0], scalars, 5).rvs(random_state=rng)
        if name in ("weibull", "lognormal"):
            watch = rng.exponential(2, len(y))
            return np.column_stack([np.minimum(y, watch), y <= watch])
        return np.column_stack([y, 5 - y]) if name == "binomial" else y
    if name == "categorical":
        return (f + rng.gumbel(size=f.shape)).argmax(axis=1).astype(float)
    if name == "bernoulli":
        return 1.0 * (rng.random(len(f)) < special.expit(f[:, 0]))
    if name == "poisson":
        return 1.0 * rng.poisson(np.exp(f[:, 0]))
    error = (
        rng.normal(size=len(f)) if name == "gaussian" else rng.standard_t(scalars["nu"], len(f))
    )
    return f[:, 0] + scalars["sigma"] * error


def covariance(model, rho, tau):
    """(4.2)."""
    return tau**2 * ((1 - rho) * np.eye(model.shrunk) + rho)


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
        roots = np.linalg.cholesky(covariance(model, rho[:, None, None], tau[:, None, None]))
        eta = mu[:, None] + (roots @ rng.normal(size=(size, model.shrunk, 1)))[..., 0]
        scalars = {"mu": mu, "rho": rho, "tau": tau}
    scalars |= {
        name: law.rvs(size=size, random_state=rng) for name, law in noise_priors(model).items()
    }
    fixed = rng.normal(model.fixed_mean, model.fixed_sd, (size, model.fixed))
    return np.hstack([fixed, rng.normal(0, np.exp(-eta / 2))]), eta, scalars


def statistics(model, w, eta, scalars):
    """Bounded or light-tailed functions of a draw, whose means test location and spread."""
    soft = np.arcsinh(30 * w)  # Logarithmic beyond the smallest prior scale, 0.03.
    columns = [soft, soft**2, eta, eta**2, special.expit(linear(model, w)[..., 0])]
    for name, values in scalars.items():
        values = np.log(values) if name in ("tau", "sigma", "nu") else values
        columns += [values[..., None], values[..., None] ** 2]
    return np.concatenate(columns, axis=-1)


def importance_means(model, prior, size=600_000):
    """Posterior means of the statistics, and their standard errors, from prior draws."""
    draws = prior_draws(model, prior, size, np.random.default_rng(0))
    weight = special.softmax(log_likelihood(model, draws[0], draws[2]))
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
