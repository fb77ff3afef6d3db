"""The posterior as tables: parameters, draws and relevance vectors."""

from typing import Any

import numpy as np
import pandas as pd

from .._arrays import Array, row_chunks
from .._basis.basis import Basis
from .._design.design import Design
from .._engines.posterior import Draws, Posterior
from .._features import Layout, Rows
from .intervals import central


def parameter_table(posterior: Posterior, prob: float) -> pd.DataFrame:
    """Mean, sd, central interval and convergence of each parameter."""
    names = posterior.draws.names
    pooled = posterior.draws.stacked().reshape(-1, len(names))
    with np.errstate(invalid="ignore"):  # A pruned column's alpha is infinite.
        columns = [pooled.mean(axis=0), pooled.std(axis=0, ddof=1), *central(pooled, prob)]
    return pd.DataFrame(
        np.column_stack([*columns, *posterior.convergence]),
        pd.Index(names, name="parameter"),
        ["mean", "sd", "lower", "upper", "rhat", "ess_bulk", "ess_tail"],
    )


def draws_table(draws: Draws) -> pd.DataFrame:
    """One row a draw. Chains and draws count from 1, as Stan's do."""
    values = draws.stacked()
    chain, draw = np.indices(values.shape[:2]).reshape(2, -1) + 1
    parameters = pd.DataFrame(values.reshape(len(chain), -1), columns=draws.names)
    return pd.concat([pd.DataFrame({"chain": chain, "draw": draw}), parameters], axis=1)


def kernel_table(basis: Basis, layout: Layout) -> pd.DataFrame:
    """What the kernel learnt about each term, strongest first; may be empty."""
    if not (learnt := basis.kernel.learnt()):
        return pd.DataFrame()
    terms = pd.Index(np.array(layout.terms)[layout.term[basis.scaling.columns]], name="term")
    table = pd.DataFrame(learnt, terms).groupby("term", sort=False).max()
    return table.sort_values("strength", ascending=False, kind="stable")


def relevance(basis: Basis, w: Array, rows: Rows) -> Array:
    """For each centre, the sd over `rows` of its column times its mean weight."""
    share = rows.weight / rows.weight.sum()
    moments = np.zeros((2, basis.size))
    for part in row_chunks(len(rows), basis.size):
        columns = basis(rows.x[part])[:, 1:]
        moments += share[part] @ columns, share[part] @ columns**2
    spread = np.sqrt(np.maximum(moments[1] - moments[0] ** 2, 0))
    return np.abs(w[:, 1:].mean(axis=0)) * spread


def relevance_table(basis: Basis, draws: Draws, design: Design) -> pd.DataFrame:
    """The centres' rows, most relevant first: features, the class, three more columns."""
    w = draws.pooled_w
    size = relevance(basis, w, design.rows)
    order = np.argsort(-size, kind="stable")
    order = order[draws.kept[1:][order]]
    at, response = basis.positions[order], design.response
    frame = design.frame.iloc[at]
    table = frame.loc[:, [str(name) != response.name for name in frame.columns]].copy()
    own = [name for name in frame.columns if str(name) == response.name]
    table[own[0] if own else response.name] = response.decode(
        design.rows.y[at], frame.index
    ).array
    added: dict[str, Any] = {
        "parameter": [f"w[{s + 1}]" for s in order],
        "coefficient": basis.coefficients(w.mean(axis=0))[order],
        "relevance": size[order],
    }
    for name, values in added.items():
        while name in table.columns:
            name += "_"
        table[name] = values
    return table
