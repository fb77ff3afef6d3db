"""The posterior as tables: parameters, draws and relevance vectors."""

from typing import Any

import numpy as np
import pandas as pd

from .._arrays import Array, row_chunks
from .._basis.basis import Basis
from .._design.design import Design
from .._design.response import Classes, Response
from .._engines.posterior import Draws, Path, Posterior
from .._features import Layout, Rows
from .intervals import central


def parameter_table(posterior: Posterior, response: Response, prob: float) -> pd.DataFrame:
    """Mean, sd, central interval and convergence of each parameter."""
    names = posterior.draws.names(output_names(response))
    pooled = posterior.draws.stacked().reshape(-1, len(names))
    with np.errstate(invalid="ignore"):  # A pruned column's alpha is infinite.
        columns = [pooled.mean(axis=0), pooled.std(axis=0, ddof=1), *central(pooled, prob)]
    return pd.DataFrame(
        np.column_stack([*columns, *posterior.convergence]),
        pd.Index(names, name="parameter"),
        ["mean", "sd", "lower", "upper", "rhat", "ess_bulk", "ess_tail"],
    )


def draws_table(draws: Draws, response: Response) -> pd.DataFrame:
    """One row a draw. Chains and draws count from 1, as Stan's do."""
    values = draws.stacked()
    chain, draw = np.indices(values.shape[:2]).reshape(2, -1) + 1
    names = draws.names(output_names(response))
    parameters = pd.DataFrame(values.reshape(len(chain), -1), columns=names)
    return pd.concat([pd.DataFrame({"chain": chain, "draw": draw}), parameters], axis=1)


def trace_table(path: Path, response: Response) -> pd.DataFrame:
    """One row an iteration."""
    table = draws_table(path.draws, response).drop(columns="chain")
    table.insert(1, "log_evidence", path.log_evidence)
    table.insert(2, "size", path.size)
    return table.rename(columns={"draw": "iteration"})


def kernel_table(basis: Basis, layout: Layout) -> pd.DataFrame:
    """What the kernel learnt about each term, strongest first; may be empty.

    A category has its most telling level's values.
    """
    if not (learnt := basis.kernel.learnt()):
        return pd.DataFrame()
    terms = pd.Index(np.array(layout.terms)[layout.term[basis.scaling.columns]], name="term")
    telling = {name: "min" if name == "width" else "max" for name in learnt}
    table = pd.DataFrame(learnt, terms).groupby("term", sort=False).agg(telling)
    return table.sort_values(table.columns[0], ascending="strength" not in table, kind="stable")


def relevance(basis: Basis, w: Array, rows: Rows) -> Array:
    """For each centre, the sd over `rows` of its column times its mean weights' norm."""
    share = rows.weight / rows.weight.sum()
    moments = np.zeros((2, basis.size))
    for part in row_chunks(len(rows), basis.size):
        columns = basis(rows.x[part])[:, 1:]
        moments += share[part] @ columns, share[part] @ columns**2
    spread = np.sqrt(np.maximum(moments[1] - moments[0] ** 2, 0))
    return np.linalg.norm(w[1:], axis=1) * spread


def class_names(response: Classes) -> list[str]:
    """The classes as distinct text, in the order of their codes."""
    names = list(map(str, response.by_code))
    return names if len(set(names)) == len(names) else list(map(repr, response.by_code))


def probability_names(response: Classes) -> list[str]:
    """The headings of a table's probabilities, in the user's order of the classes."""
    names = class_names(response)
    return [f"p[{names[code]}]" for code in response.codes]


def output_names(response: Response) -> list[str]:
    """The classes' names, if each has weights of its own."""
    if isinstance(response, Classes) and response.family.outputs > 1:
        return class_names(response)
    return []


def ranked(basis: Basis, draws: Draws, design: Design) -> tuple[Array, Array, Array]:
    """The centres in use, most relevant first; every one's relevance; the mean weights."""
    w = draws.pooled_w.mean(axis=0).reshape(-1, design.family.outputs)
    size = relevance(basis, w, design.rows)
    order = np.argsort(-size, kind="stable")
    return order[draws.kept(design.family.outputs)[1:][order]], size, w


def relevance_table(basis: Basis, draws: Draws, design: Design) -> pd.DataFrame:
    """The centres' rows, most relevant first: features, the response, three more columns.

    With many classes, the parameter is that of the class whose weight is largest.
    """
    response, outputs = design.response, design.family.outputs
    order, size, w = ranked(basis, draws, design)
    at, output = basis.positions[order], np.abs(w[1:][order]).argmax(axis=1)
    frame = design.frame.iloc[at]
    table = frame.loc[:, [str(name) != response.name for name in frame.columns]].copy()
    own = [name for name in frame.columns if str(name) == response.name]
    table[own[0] if own else response.name] = response.decode(
        design.rows.y[at], frame.index
    ).array
    names = [n for n in draws.names(output_names(response)) if n.startswith("w[")]
    added: dict[str, Any] = {
        "parameter": [names[place] for place in (order + 1) * outputs + output],
        "coefficient": basis.coefficients(w.T)[output, order],
        "relevance": size[order],
    }
    for name, values in added.items():
        while name in table.columns:
            name += "_"
        table[name] = values
    return table
