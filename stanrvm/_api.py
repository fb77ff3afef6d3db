"""The entry point."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from . import kernels, priors
from ._arguments import one_of
from ._basis.choice import check_size, choose
from ._design.design import encode
from ._engines import evidence, gibbs, nuts
from ._engines.posterior import Posterior
from ._engines.settings import Settings
from ._errors import warn
from ._fit import Fit
from ._model import Likelihood
from ._sharing import Shared

_ENGINES: dict[str, Callable[[Likelihood, priors.Prior, Settings], Posterior]] = {
    "nuts": nuts.fit,
    "gibbs": gibbs.fit,
    "evidence": evidence.fit,
}
# BLAS rounds differently with each number of threads, and NUTS amplifies the last bit.
_ONE_BLAS_THREAD = Shared(lambda: threadpool_limits(1, "blas"))


def rvm(
    formula: str,
    data: pd.DataFrame,
    *,
    prior: str | priors.Prior = "hierarchical",
    kernel: str | kernels.RBF = "rbf",
    basis: str | int = "auto",
    family: str = "auto",
    event: Any = None,
    engine: str = "nuts",
    weights: str | ArrayLike | None = None,
    missing: str = "drop",
    new_levels: str = "error",
    chains: int = 4,
    warmup: int | None = None,
    draws: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
    control: Mapping[str, Any] | None = None,
) -> Fit:
    """Fit a relevance vector machine.

    Args:
        formula: As in R, such as "y ~ x1 + log(x2)" or "y ~ . - id".
        data: The training rows.
        prior: "hierarchical" or "generic", scaled to the data; or a `Hierarchical` or
            `Generic` with values of your own.
        kernel: "rbf", a mixture of RBF kernels learnt from the data; or an `RBF`, for
            exactly that kernel.
        basis: "auto"; a number of centres; or "raw", the paper's [1, K] on unscaled
            features.
        family: "auto" or "bernoulli".
        event: The positive class. By default 1, True, "yes" or the like, and otherwise
            the rarer class.
        engine: "nuts", CmdStan's sampler; "gibbs", the paper's own (Algorithms 2 and
            3); or "evidence", Tipping's original (Algorithm 1), which has no prior.
        weights: Case weights, as a column's name or an array. A weight of 2 counts a
            row twice.
        missing: "drop" leaves incomplete rows out with a warning; "error" refuses them.
        new_levels: At prediction, a level that training lacked is an "error", or is
            "neutral": equally far from all the known levels.
        chains: The number of Markov chains.
        warmup: Warm-up iterations for each chain; by default as many as are needed.
        draws: Draws for each chain; by default 1,000, and more if they mix slowly.
        seed: The same seed, data and machine give the same draws.
        progress: Bars show in a terminal or notebook by default. False prints nothing.
        control: Rarer settings: "adapt_delta", "max_treedepth", "geometry" ("rotated"
            or "whitened"), "cores", "thin_rows" and "step_up" (False never reruns) for
            NUTS; "iterations" and "tolerance" for the evidence engine.

    Raises:
        RVMError: If the input cannot be used, or CmdStan cannot be set up or run.
    """
    one_of("family", family, ("auto", "bernoulli"))
    run = _ENGINES[one_of("engine", engine, _ENGINES)]
    settings = Settings.checked(chains, warmup, draws, seed, progress, control)
    asked, shape, size = (priors._resolve(prior), kernels._resolve(kernel), check_size(basis))

    with _ONE_BLAS_THREAD:
        design = encode(
            formula, data, event=event, weights=weights, missing=missing, new_levels=new_levels
        )
        choice = choose(design.rows, design.encoder.layout, shape, size)
        in_force = asked._scaled(choice.log_alpha)
        posterior = run(choice.likelihood, in_force, settings)

    if not posterior.diagnostics.ok:
        warn(posterior.diagnostics._advice())
    return Fit(
        design, choice.basis, posterior, None if posterior.path else in_force, settings.seed
    )
