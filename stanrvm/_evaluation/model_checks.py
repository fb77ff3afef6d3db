"""The posterior beside the prior, and the data beside what the posterior would make."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .._design.response import Classes
from .._families.suggestion import of_overdispersion, suggestion
from .._fitting.model import FittedModel
from .._fitting.model_choice import chooses_any_family
from .._model.group_block import GroupBlock, group_sds
from .._model.linear_block import LinearBlock
from .._support.arrays import Array, central_interval
from .._support.errors import RVMValueError
from .._validation.validation import validation
from ..priors import Generic, Prior
from .lifetimes import kaplan_meier
from .parameters import chains_of

#: Enough for a smooth histogram.
_PRIOR_DRAWS = 40_000
#: Simulated data sets: enough for an interval, and few enough to draw as separate curves.
_REPLICATES, _CURVES = 400, 40


def prior_and_posterior(
    model: FittedModel, name: str | None
) -> tuple[str, dict[str, tuple[Array, Array]]]:
    """A parameter's title, and each histogram's density and edges; by default the first's."""
    if model.prior is None or model.projected:
        raise RVMValueError(
            "Only a sampled fit, before sparsify(), has a prior for its parameters. Use "
            "predictive_check()."
        )
    name, chains = chains_of(model, name or _first_with_a_prior(model))
    prior, posterior = _prior_draws(model, model.prior, name), chains.ravel()
    if name.startswith("alpha"):
        name = f"log {name}"
        prior, posterior = (np.log(np.maximum(draws, 1e-300)) for draws in (prior, posterior))
    narrow = np.quantile(posterior, [0.001, 0.999])
    ends = np.r_[np.quantile(prior, [0.025, 0.975]), narrow]
    return name, {
        "prior": _density(prior, 60, ends.min(), ends.max()),
        "posterior": _density(posterior, 30, *narrow),
    }


def _first_with_a_prior(model: FittedModel) -> str:
    block = LinearBlock.of(model.predictor.basis)
    return (
        block.names[0]
        if block and model.design.family.outputs == 1
        else model.parameter_names[0]
    )


def _density(values: Array, bins: int, low: float, high: float) -> tuple[Array, Array]:
    counts, edges = np.histogram(values, bins, (low, high))
    return counts / np.diff(edges) / len(values), edges


def _prior_draws(model: FittedModel, prior: Prior, name: str) -> Array:
    rng = np.random.default_rng(0)
    fixed = [block.prior for block in model.predictor.basis.blocks if block.prior]
    normals = (pair for normal in fixed for pair in zip(normal.mean, normal.sd, strict=True))
    weights = (parameter for parameter in model.parameter_names if parameter.startswith("w["))
    if normal := dict(zip(weights, normals, strict=False)).get(name):
        return rng.normal(*normal, _PRIOR_DRAWS)
    if (block := LinearBlock.of(model.predictor.basis)) and name in block.names:
        return rng.normal(
            0, block.normal.sd[0] / block.unit[block.names.index(name)], _PRIOR_DRAWS
        )
    draws = _precisions(prior, rng)
    draws["w"] = rng.normal(0, np.maximum(draws["alpha"], 1e-300) ** -0.5)
    for parameter in (*model.design.family.auxiliary, *group_sds(model.predictor.basis)):
        draws[parameter.name] = parameter.prior_draws(
            _PRIOR_DRAWS, model.response_scale.unit, rng
        )
    groups = GroupBlock.of(model.predictor.basis)
    for terms in groups.correlated if groups else ():
        assert groups
        partials = (
            2 * rng.beta(terms.shapes, terms.shapes, (_PRIOR_DRAWS, len(terms.shapes))) - 1
        )
        covariance = terms.scaled(terms.from_partials(partials), draws)
        draws |= terms.scalars(groups.shift(terms) @ covariance @ groups.shift(terms).T)
    if noise := model.predictor.noise:
        for weight_name, sd in zip(model.predictor.noise_names, noise.prior_sd, strict=True):
            draws[weight_name] = rng.normal(0, sd, _PRIOR_DRAWS)
    stem = name if name in draws else name.partition("[")[0]
    if f"sd({stem})" in draws:
        return rng.normal(0, draws[f"sd({stem})"])
    if stem not in draws:
        raise RVMValueError(
            f"{name!r} is made from other parameters, and has no prior of its own."
        )
    return draws[stem]


def _precisions(prior: Prior, rng: np.random.Generator) -> dict[str, Array]:
    size = _PRIOR_DRAWS
    if isinstance(prior, Generic):
        return {"alpha": rng.gamma(prior.a, 1 / (prior.b or 1), size)}
    mu = rng.normal(prior.mu_mean or 0, prior.mu_sd, size)
    if prior.mu_bounds:
        mu = rng.uniform(*prior.mu_bounds, size)
    tau = np.abs(rng.normal(0, prior.tau_scale, size))
    if prior.c and prior.d:
        tau = np.maximum(rng.gamma(prior.c, 1 / prior.d, size), 1e-300) ** -0.5
    alpha = np.exp(np.clip(rng.normal(mu, tau), -600, 600))
    return {"mu": mu, "rho": rng.random(size), "tau": tau, "alpha": alpha}


def _replicates(model: FittedModel, most: int) -> Iterator[tuple[Array, Array]]:
    """Chunks of the training rows: their weights, and (row, replicate) simulated responses."""
    predictor, rows = model.predictor.in_sample.thinned(most), model.design.rows
    rng = np.random.default_rng(0)
    for at, given in predictor.chunks(rows):
        yield rows.weight[at], given.replicated(rows.y[at], rng)


def class_counts(model: FittedModel, prob: float) -> pd.DataFrame:
    """A row a class: its `observed` count, and `lower` and `upper` for a simulated one."""
    response = model.classes_for("predictive_check")
    chunks = _replicates(model, _REPLICATES)
    counts = np.sum([[w @ (y == k) for k in response.codes] for w, y in chunks], axis=0)
    lower, upper = central_interval(counts, prob, 1)
    observed = model.design.rows.totals(len(response.codes))[response.codes]
    columns = {"observed": observed, "lower": lower, "upper": upper}
    return pd.DataFrame(columns, response.index)


def distribution_functions(model: FittedModel) -> tuple[pd.Series, pd.DataFrame]:
    """The ECDF of a numeric response on a grid, and that of each replicate as a column.

    Censored times have Kaplan and Meier's estimate, and their replicates are not censored.
    """
    rows, family = model.design.rows, model.design.family
    y = family.observed(rows.y)
    if family.has_censoring:
        grid = np.linspace(0, y.max(), 150)
        observed = 1 - kaplan_meier(y, rows.y[:, 1] > 0, rows.weight, grid)
    else:
        grid = np.linspace(y.min() - np.ptp(y) / 10, y.max() + np.ptp(y) / 10, 150)
        observed = np.array([np.average(y <= value, weights=rows.weight) for value in grid])
    chunks = _replicates(model, _CURVES)
    totals = np.sum([[w @ (y <= value) for value in grid] for w, y in chunks], axis=0)
    return pd.Series(observed, grid), pd.DataFrame(totals / rows.weight.sum(), grid)


def family_advice(model: FittedModel) -> str:
    """The family that the response looks as if it should have, in a sentence; or nothing."""
    design, response = model.design, model.design.response
    if model.spec and chooses_any_family(model.spec, design):
        return ""
    has_order = isinstance(response, Classes) and (
        response.labels.dtype.kind in "iuf" or getattr(response.labels.dtype, "ordered", False)
    )
    advice = suggestion(design.family, design.rows.y, design.rows.weight, has_order=has_order)
    # For a new group, its unknown effect would pass for overdispersion.
    if advice or design.encoder.group_names or not (found := validation(model)):
        return advice
    rows = found.folds.held_out(design).rows
    return of_overdispersion(design.family, rows.y, rows.weight, found.scores.mean)
