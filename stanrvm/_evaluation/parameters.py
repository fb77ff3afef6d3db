"""The posterior as tables: parameters, draws, the kernel, and the evidence engine's trace."""

import numpy as np
import pandas as pd

from .._basis.feature_block import whole_kernel
from .._fitting.model import FittedModel
from .._support.arguments import one_of
from .._support.arrays import Array, central_interval
from .._support.errors import RVMValueError
from .coefficients import NamedDraws, every_parameter, group_effects

#: Enough for two digits.
_ROWS_FOR_RANGE = 5_000


def posterior_table(draws: NamedDraws, prob: float) -> pd.DataFrame:
    """Mean, sd, central interval and convergence of each parameter."""
    pooled = draws.values.reshape(-1, len(draws.names))
    with np.errstate(invalid="ignore"):  # A pruned column's alpha is infinite.
        columns = [
            pooled.mean(axis=0),
            pooled.std(axis=0, ddof=1),
            *central_interval(pooled, prob),
        ]
    return pd.DataFrame(
        np.column_stack([*columns, *draws.convergence]),
        pd.Index(draws.names, name="parameter"),
        ["mean", "sd", "lower", "upper", "rhat", "ess_bulk", "ess_tail"],
    )


def group_table(model: FittedModel, prob: float) -> pd.DataFrame:
    return posterior_table(group_effects(model), prob)


def draws_table(names: list[str], values: Array) -> pd.DataFrame:
    """The draws as a table, with a row for each.

    Chains and draws count from 1, as Stan's do.
    """
    chain, draw = np.indices(values.shape[:2]).reshape(2, -1) + 1
    parameters = pd.DataFrame(values.reshape(len(chain), -1), columns=names)
    return pd.concat([pd.DataFrame({"chain": chain, "draw": draw}), parameters], axis=1)


def trace_table(model: FittedModel) -> pd.DataFrame:
    """The evidence engine's trace as a table, with a row for each iteration."""
    if (trace := model.posterior.trace) is None:
        raise RVMValueError(
            "Only a fit by engine='evidence' has a trace of iterations. A sampler's "
            "trace is its draws()."
        )
    names = trace.draws.names(model.predictor.basis.labels, model.design.response.output_names)
    table = draws_table(names, trace.draws.stacked()).drop(columns="chain")
    table.insert(1, "log_evidence", trace.log_evidence)
    table.insert(2, "size", trace.size)
    return table.rename(columns={"draw": "iteration"})


def kernel_table(model: FittedModel) -> pd.DataFrame:
    """The kernel's hyperparameters for each term, strongest first; may be empty.

    A category has the values of its level that matters most.
    """
    block, layout = model.predictor.kernel_block, model.design.encoder.layout
    if not (values := whole_kernel(model.predictor.basis).hyperparameters()):
        return pd.DataFrame()
    terms = pd.Index(np.array(layout.terms)[layout.term[block.scaling.columns]], name="term")
    strongest = {name: "min" if name == "width" else "max" for name in values}
    table = pd.DataFrame(values, terms).groupby("term", sort=False).agg(strongest)
    return table.sort_values(table.columns[0], ascending="strength" not in table, kind="stable")


def chains_of(model: FittedModel, name: str | None) -> tuple[str, Array]:
    """A parameter's name and (chain, draw) values; by default the one with the least ESS."""
    draws = every_parameter(model)
    if name is None:
        least = np.nan_to_num(draws.convergence[1:].min(axis=0), nan=np.inf)
        name = draws.names[int(least.argmin())]
    return name, draws.values[..., draws.names.index(one_of("parameter", name, draws.names))]


def rank_histograms(chains: Array, bins: int) -> tuple[Array, Array]:
    """The edges, and (chain, bin) counts of ranks among all draws, over the count expected."""
    edges = np.linspace(0.5, chains.size + 0.5, bins + 1)
    ranks = pd.Series(chains.ravel()).rank().to_numpy().reshape(chains.shape)
    return edges, np.array(
        [np.histogram(chain, edges)[0] * bins / len(chain) for chain in ranks]
    )


def dispersion_range(model: FittedModel, name: str) -> Array:
    """The central 90% of the training rows' dispersions, at the posterior mean."""
    rows = model.design.rows
    rows = rows.take(slice(None, None, 1 + len(rows) // _ROWS_FOR_RANGE))
    given = model.predictor.in_sample.at_posterior_mean().given(rows)
    by_row = np.broadcast_to(given.aux[name], given.eta.shape)
    return central_interval(by_row.ravel(), 0.9)


def aux_means(model: FittedModel) -> dict[str, float]:
    """The posterior mean of each auxiliary parameter that has draws."""
    drawn = model.posterior.draws.pooled_scalars(a.name for a in model.design.family.auxiliary)
    return {name: float(values.mean()) for name, values in drawn.items()}


def kernel_in_words(model: FittedModel) -> str:
    return whole_kernel(model.predictor.basis).describe()
