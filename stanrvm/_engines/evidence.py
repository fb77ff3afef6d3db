"""Algorithm 1: Tipping's original RVM, by Newton steps and re-estimated precisions.

The precisions maximise the evidence and have no prior. The posterior of the weights
is Laplace's normal approximation at those precisions.
"""

import numpy as np

from .._arrays import Array
from .._families import Bernoulli
from .._gaussian.propagation import Sites, condition
from .._model import Likelihood
from ..priors import Prior
from .posterior import Diagnostics, Draws, Posterior
from .settings import Settings

_ITERATIONS = 5_000
_TOLERANCE = 1e-3
_DRAWS = 1_000
#: A column is pruned once its prior precision is this many times what its data can give.
_PRUNED = 1e6
_MOST_HALVINGS = 30


def fit(likelihood: Likelihood, prior: Prior, settings: Settings) -> Posterior:
    """Iterate (2.9) and (2.10) until no weight or log precision moves by the tolerance."""
    settings.allow_control("evidence", ("iterations", "tolerance"))
    most = settings.control.get("iterations", _ITERATIONS)
    tolerance = settings.control.get("tolerance", _TOLERANCE)
    first, phi = likelihood.intercepts, likelihood.phi
    ceiling = _PRUNED * np.maximum(likelihood.count @ phi[:, first:] ** 2 / 4, 1e-12)
    w, alpha = np.zeros(phi.shape[1]), np.ones(likelihood.shrunk)
    trace: list[tuple[Array, Array]] = []
    settled = False
    while len(trace) < most and not settled:
        alive = np.isfinite(alpha)
        columns = np.concatenate([np.ones(first, bool), alive])
        before = np.concatenate([w[columns], np.log(alpha[alive])])
        w[columns], root = _newton_step(likelihood.on(columns), w[columns], alpha[alive])
        gamma = 1 - alpha[alive] * (root**2).sum(axis=0)[first:]
        with np.errstate(divide="ignore"):
            alpha[alive] = np.maximum(gamma, 1e-12) / w[first:][alive] ** 2  # (2.10)
        alpha[alpha > ceiling] = np.inf
        w[first:][np.isinf(alpha)] = 0
        after = np.concatenate([w[columns], np.log(alpha[alive])])
        settled = bool(np.abs(after - before).max(initial=0) < tolerance)
        trace.append((w.copy(), alpha.copy()))
    weights, precisions = zip(*trace, strict=True)
    path = Draws(np.array([weights]), np.array([precisions]))
    return Posterior(
        _laplace_draws(likelihood, w, alpha, settings),
        np.full((3, len(path.names)), np.nan),
        Diagnostics(0, np.nan, np.nan, settled=settled),
        f"Newton steps and re-estimated precisions, {len(trace):,} iterations",
        path=path,
    )


def _newton_step(likelihood: Likelihood, w: Array, alpha: Array) -> tuple[Array, Array]:
    """(2.9), halved while it goes downhill. Also a root of H^-1 at the starting point."""
    if not len(w):
        return w, np.empty((0, 0))
    f = likelihood.phi @ w
    score, curvature = Bernoulli.score_and_curvature(likelihood.y, f)
    normal = condition(likelihood, alpha, Sites(curvature, score + curvature * f))
    precision, shift = likelihood.prior(alpha)

    def log_g(at: Array) -> float:
        fit = likelihood.count @ Bernoulli.log_likelihood(likelihood.y, likelihood.phi @ at)
        return float(fit + (shift - precision * at / 2) @ at)

    step, level = normal.mean - w, log_g(w)
    for _ in range(_MOST_HALVINGS):
        if log_g(w + step) >= level - 1e-9:
            break
        step /= 2
    return w + step, normal.root


def _laplace_draws(likelihood: Likelihood, w: Array, alpha: Array, settings: Settings) -> Draws:
    """Independent draws about the mode, in opposite pairs so that their mean is the mode."""
    alive = np.isfinite(alpha)
    columns = np.concatenate([np.ones(likelihood.intercepts, bool), alive])
    mode, model = w[columns], likelihood.on(columns)
    for _ in range(10):
        mode, root = _newton_step(model, mode, alpha[alive])
    shape = (settings.chains, settings.draws or _DRAWS)
    size = shape[0] * shape[1]
    noise = np.random.default_rng(settings.seed).normal(size=(size // 2, len(mode))) @ root
    draws = np.zeros((size, len(w)))
    draws[:, columns] = mode + np.vstack([noise, -noise, np.zeros((size % 2, len(mode)))])
    return Draws(draws.reshape(*shape, -1), np.tile(alpha, (*shape, 1)))
