"""A fit as ArviZ's groups."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._cmdstan.csv_files import STATISTICS
from .._evaluation.coefficients import effect_labels, has_coefficients, regression_coefficients
from .._fitting.model import FittedModel
from .._support import limits
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.extras import require
from .._support.wording import unused_name

#: CmdStan's columns, under ArviZ's names and with their types.
_STATISTICS = {
    "lp__": ("lp", float),
    "accept_stat__": ("acceptance_rate", float),
    "stepsize__": ("step_size", float),
    "treedepth__": ("tree_depth", int),
    "n_leapfrog__": ("n_steps", int),
    "divergent__": ("diverging", bool),
    "energy__": ("energy", float),
}
_RESERVED = ("chain", "draw", "row", *(name for name, _ in _STATISTICS.values()))


def to_arviz(model: FittedModel, likelihood: bool) -> Any:
    arviz = require("arviz", "to_arviz()")
    design, draws = model.design, model.posterior.draws
    outputs, name = design.response.output_names, design.response.name
    shape = draws.w.shape[:2]
    last = ["class"] if outputs else []
    columns = np.arange(draws.w.shape[2] // design.family.outputs)
    shrunk = columns[len(columns) - draws.alpha.shape[2] // design.family.outputs :]
    coords: dict[str, Any] = {"column": columns, "shrunk": shrunk, "class": outputs}
    dims = {"w": ["column", *last], "alpha": ["shrunk", *last]}
    dims |= {scalar: last for scalar, values in draws.scalars.items() if values.ndim > 2}
    variables = {_free(name): values for name, values in draws.scalars.items()}
    for key, values in (("w", draws.w), ("alpha", draws.alpha)):
        if values.size:
            variables[key] = values.reshape(*shape, *(len(coords[dim]) for dim in dims[key]))
    for key, values in (
        regression_coefficients(model).items() if has_coefficients(model) else ()
    ):
        variables[_free(key, variables, coords)] = values
    start = 0
    for term, labels in effect_labels(model).items():
        key = _free(term, variables, coords)
        variables[key] = draws.b[..., start : (start := start + len(labels))]
        dims[key] = [_free(f"{key}_group", variables, coords)]
        coords[dims[key][0]] = labels
    # The groups share one table of names and dimensions.
    name = _free(name, variables, coords)
    index = design.frame.index  # NetCDF cannot hold a MultiIndex's tuples.
    dims[name], coords["row"] = (
        ["row"],
        np.array(index.map(str) if index.nlevels > 1 else index),
    )
    second = {}
    if design.rows.y.ndim > 1:
        key = _free("trials" if design.family.has_trials else "event", variables, coords)
        y, dims[key] = design.rows.y, ["row"]
        second[key] = y.sum(axis=1) if design.family.has_trials else y[:, 1]
    observed = design.response.decode(design.family.observed(design.rows.y), design.frame.index)
    groups = {
        "posterior": {key: np.array(values) for key, values in variables.items()},
        "sample_stats": _statistics(model.posterior.statistics, shape[1]),
        "log_likelihood": {name: _log_likelihood(model, shape)} if likelihood else {},
        "observed_data": {name: np.array(observed.tolist()), **second},
    }
    groups = {group: content for group, content in groups.items() if content}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, coords=coords, dims=dims)
    return arviz.from_dict(groups, coords=coords, dims=dims)


def _free(name: str, *taken: Mapping[str, Any]) -> str:
    """A variable's name, which xarray does not let hold a slash."""
    return unused_name(name.replace("/", "\N{DIVISION SLASH}"), set(_RESERVED).union(*taken))


def _statistics(runs: Mapping[str, Array], length: int) -> dict[str, Array]:
    """The sampler's statistics under ArviZ's names.

    One versus all has only whether any run diverged.
    """
    tables = [
        dict(zip(STATISTICS, np.moveaxis(run, 2, 0), strict=True)) for run in runs.values()
    ]
    if len(tables) == 1:
        return {name: tables[0][key].astype(kind) for key, (name, kind) in _STATISTICS.items()}
    flags = (table["divergent__"] for table in tables)
    by_run = [
        np.add.reduceat(f, np.arange(length) * f.shape[1] // length, axis=1) for f in flags
    ]
    return {"diverging": np.any(by_run, axis=0)} if by_run else {}


def _log_likelihood(model: FittedModel, shape: tuple[int, ...]) -> Array:
    rows, predictor = model.design.fitted_rows, model.predictor.in_sample
    if (cells := len(rows) * len(predictor.w)) > limits.BASIS_CELLS:
        raise RVMValueError(
            f"The log likelihood of every row and draw has {cells:,} cells; the limit is "
            f"{limits.BASIS_CELLS:,}. Pass log_likelihood=False, and use fit.loo()."
        )
    table = np.empty((len(predictor.w), len(rows)))
    for part, given in predictor.chunks(rows):
        table[:, part] = given.weighted_log_likelihood(rows.y[part], rows.weight[part]).T
    return table.reshape(*shape, -1)
