"""The entry point."""

from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from .. import kernels, priors
from .._fitting.spec import Spec
from .._io.tables.frames import Data
from .fit import Fit
from .fitting import fitted


def rvm(
    formula: str,
    data: Data,
    *,
    prior: str | priors.Generic | priors.Hierarchical = "hierarchical",
    kernel: str | kernels.Kernel | Callable[[Any, Any], Any] = "auto",
    basis: str | int = "auto",
    family: str = "auto",
    event: Any = None,
    noise: float | str | ArrayLike | None = None,
    engine: str = "auto",
    weights: str | ArrayLike | None = None,
    sampling_weights: str | ArrayLike | None = None,
    prevalence: float | Mapping[Any, float] | None = None,
    missing: str = "keep",
    new_levels: str = "neutral",
    chains: int = 4,
    warmup: int | None = None,
    draws: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
    control: Mapping[str, Any] | None = None,
) -> Fit:
    """Fit a relevance vector machine.

    Args:
        formula: As in R, such as "y ~ x1 + log(x2)", "y ~ . - id" or "y ~ x + offset(z)".
            Terms inside linear() have coefficients, outside the kernel. (1 | g), (1 | a/b),
            (x | g) and (x || g) are group terms. The response may be cbind(k, n - k) or
            Surv(time, event).
        data: The training rows: a pandas, Polars or Arrow table, a dict of columns, a list of
            dicts, or a file's path.
        prior: "hierarchical" or "generic", scaled to the data; or a `Hierarchical` or
            `Generic` with values of your own.
        kernel: "auto", a linear and a spline term for each feature plus a mixture of RBF
            kernels, all learnt from the data; "rbf", "exponential", "matern", "polynomial",
            "linear", "linear_spline" or "sigmoid"; any object of `stanrvm.kernels`, for
            exactly that kernel; or a function of two arrays.
        basis: "auto"; a number of centres; or "raw", the paper's [1, K] on unscaled
            features.
        family: "auto" goes by the response's type, and for numbers chooses by the evidence
            among the families that the values allow. For classes: "bernoulli"; "categorical"
            (a softmax) or "one_vs_all"; "ordinal", for grades. For numbers: "gaussian" or
            "student_t"; "transformed", a Gaussian on a learnt power of the response;
            "poisson" or "negative_binomial", for counts; "gamma" or "lognormal", for positive
            amounts; "beta", for shares; "hurdle", for point masses such as 0. For
            cbind(), "binomial"; for Surv(), "flexible", "weibull" or "lognormal",
            among which "auto" chooses. With linear() terms it is "flexible".
        event: Of two classes, the positive one. By default 1, True, "yes" or the like,
            and otherwise the rarer class.
        noise: How the family's scale or dispersion differs from row to row. By default the fit
            learns whether and how. Otherwise "constant"; a formula for its log, such as
            "~ x + g"; or a known sigma in the response's units, as one number, a column's
            name or an array.
        engine: "nuts", CmdStan's sampler; "ep", the same model by expectation propagation,
            which needs no CmdStan; "auto", which is "nuts" unless that would be far slower;
            "gibbs", the paper's own sampler; or "evidence", Tipping's fast and sparse
            approximation, which ignores `prior` and `warmup`.
        weights: Case weights, as a column's name or an array. A weight of 2 counts a
            row twice, though under a kernel no copy of a measurement shrinks its noise. If they
            are not all whole numbers, they are as `sampling_weights`.
        sampling_weights: Survey or inverse-probability weights, given in the same way. Only
            their ratios matter, and they add no certainty.
        prevalence: The event's share of the population, or a dict of shares by class, when
            rows were sampled by outcome. Probabilities, decisions and metrics are then the
            population's.
        missing: "keep" fits and predicts rows that have missing values in their features;
            "drop" leaves them out with a warning; "error" refuses them.
        new_levels: At prediction, a level that training lacked is "neutral": averaged over
            the known levels, with a warning. Or it is an "error".
        chains: The number of Markov chains.
        warmup: Warm-up iterations for each chain; by default as many as are needed.
        draws: Draws for each chain; by default 500 to 1,000, and more if they mix slowly.
        seed: The same seed, data and machine give the same draws.
        progress: Bars show in a terminal or notebook by default. False prints nothing.
        control: Rarer settings. For any engine, "timeout" in seconds, and "subjects" (False
            takes every row as independent, even if rows look like repeated visits). For NUTS,
            "adapt_delta", "max_treedepth", "geometry" ("rotated" or "whitened"), "cores",
            "thin_rows" and "step_up" (False never reruns). For the evidence engine,
            "update" ("sequential", "direct" or "em"), "iterations" and "tolerance".

    Raises:
        RVMError: If the input cannot be used, or CmdStan cannot be set up or run.
    """
    spec = Spec.checked(
        formula,
        prior=prior,
        kernel=kernel,
        basis=basis,
        family=family,
        event=event,
        noise=noise,
        engine=engine,
        weights=weights,
        sampling_weights=sampling_weights,
        prevalence=prevalence,
        missing=missing,
        new_levels=new_levels,
        chains=chains,
        warmup=warmup,
        draws=draws,
        seed=seed,
        progress=progress,
        control=control,
    )
    return Fit(fitted(spec, data, weights, sampling_weights))
