"""The entry point."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from . import kernels, priors
from ._arguments import between, one_of
from ._basis.choice import check_size, choose
from ._design.design import Design, encode
from ._design.response import FAMILIES, Asked
from ._engines.settings import Settings
from ._engines.table import ENGINES
from ._errors import warn
from ._fit import Fit
from ._reading.frames import Data, as_frame
from ._sharing import ONE_BLAS_THREAD
from ._units import Units


def rvm(
    formula: str,
    data: Data,
    *,
    prior: str | priors.Generic | priors.Hierarchical = "hierarchical",
    kernel: str | kernels.Kernel | Callable[[Any, Any], Any] = "rbf",
    basis: str | int = "auto",
    family: str = "auto",
    event: Any = None,
    noise: float | None = None,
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
        data: The training rows: a pandas, Polars or Arrow table, or a file's path.
        prior: "hierarchical" or "generic", scaled to the data; or a `Hierarchical` or
            `Generic` with values of your own.
        kernel: "rbf", a mixture of RBF kernels learnt from the data; "exponential",
            "matern", "polynomial", "linear", "linear_spline" or "sigmoid"; any object of
            `stanrvm.kernels`, for exactly that kernel; or a function of two arrays.
        basis: "auto"; a number of centres; or "raw", the paper's [1, K] on unscaled
            features.
        family: "bernoulli"; "categorical" (a softmax) or "one_vs_all"; "gaussian" or
            "student_t". "auto" goes by the response's values.
        event: Of two classes, the positive one. By default 1, True, "yes" or the like,
            and otherwise the rarer class.
        noise: A regression's sigma, in the response's units, if it is known.
        engine: "nuts", CmdStan's sampler; "gibbs", the paper's own; or "evidence",
            Tipping's fast and sparse approximation, which ignores `prior` and `warmup`.
        weights: Case weights, as a column's name or an array. A weight of 2 counts a
            row twice.
        missing: "drop" leaves incomplete rows out with a warning; "error" refuses them.
        new_levels: At prediction, a level that training lacked is an "error", or is
            "neutral": taken as none of the known levels.
        chains: The number of Markov chains.
        warmup: Warm-up iterations for each chain; by default as many as are needed.
        draws: Draws for each chain; by default 1,000, and more if they mix slowly.
        seed: The same seed, data and machine give the same draws.
        progress: Bars show in a terminal or notebook by default. False prints nothing.
        control: Rarer settings. For any engine, "timeout" in seconds. For NUTS,
            "adapt_delta", "max_treedepth", "geometry" ("rotated" or "whitened"), "cores",
            "thin_rows" and "step_up" (False never reruns). For the evidence engine,
            "update" ("sequential", "direct" or "em"), "iterations" and "tolerance".

    Raises:
        RVMError: If the input cannot be used, or CmdStan cannot be set up or run.
    """
    method = ENGINES[one_of("engine", engine, ENGINES)]
    settings = Settings.checked(chains, warmup, draws, seed, progress, control)
    given, shape, size = priors._resolve(prior), kernels._resolve(kernel), check_size(basis)

    with ONE_BLAS_THREAD:
        about: dict[str, Any] = {
            "family": family,
            "event": event,
            "noise": noise,
            "weights": weights,
        }
        about |= {"missing": missing, "new_levels": new_levels}
        design = checked_design(formula, as_frame(data), about)
        method.check(design.family)
        units = Units.of(design.rows, design.family, centred=size != "raw")
        rows, inner = units.rows_in(design.rows), units.family_in(design.family)
        choice = choose(rows, design.encoder.layout, inner, shape, size, to_prune=method.prunes)
        in_force = given._scaled(units.log_alpha_out(choice.log_alpha))
        posterior = method.fit(choice.likelihood, units.prior_in(in_force), settings)

    if not posterior.diagnostics.ok:
        warn(posterior.diagnostics._advice())
    return Fit(
        design,
        choice.basis if posterior.centres is None else choice.basis.on(posterior.centres),
        units.posterior_out(posterior, rows.weight.sum()),
        None if method.prunes else in_force,
        settings.seed,
    )


def checked_design(formula: str, frame: pd.DataFrame, options: Mapping[str, Any]) -> Design:
    """The design that these of `rvm`'s arguments ask for."""
    noise = None if options["noise"] is None else between("noise", options["noise"], 0)
    asked = Asked(one_of("family", options["family"], FAMILIES), options["event"], noise)
    return encode(
        formula, frame, asked, **{n: options[n] for n in ("weights", "missing", "new_levels")}
    )
