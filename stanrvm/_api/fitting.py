"""From a specification and a table to a model: the first time, and again with changes."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._design.columns import Table
from .._design.noise import is_array
from .._design.response import EVENTS
from .._fitting.concerns import concerns, slips_found
from .._fitting.model import FittedModel, Source
from .._fitting.spec import Spec
from .._fitting.train import train
from .._io.saved.withholding import known_of
from .._io.tables.frames import Data, as_frame
from .._io.tables.options import HOW_READ
from .._sparsity.sparsify import sparsified
from .._support.errors import RVMTypeError, RVMValueError, warn
from .._support.wording import listed

WEIGHTS = ("weights", "sampling_weights")
_DOT = re.compile(r"""(`[^`]*`|"[^"]*"|'[^']*')|(?<![\w.])\.(?![\w.])""")


def fitted(spec: Spec, data: Data, weights: Any, sampling_weights: Any) -> FittedModel:
    started = spec.settings.started()
    frame = as_frame(data).copy()
    how_read = frame.attrs.pop(HOW_READ, {})
    design = spec.encode(frame, weights, sampling_weights)
    if design.response.name in frame.attrs.get(EVENTS, ()):  # So that update() keeps it.
        spec = replace(spec, response=replace(spec.response, event=design.response.event))
    for concern in concerns(spec, design):
        warn(concern)
    try:
        model = train(spec, design, started)
    except np.linalg.LinAlgError as error:
        if not isinstance(noise := spec.response.noise, float):
            raise
        raise RVMValueError(
            f"noise={noise:g} is too small for these rows to be fitted so closely. Raise it, "
            "or leave it to be inferred."
        ) from error
    if model.design.slips:
        warn(slips_found(model.design))
    if not model.posterior.diagnostics.ok:
        health, has_trace = model.posterior.diagnostics, model.posterior.trace is not None
        warn(health._advice(spec.fixed_for_sampler, takes_iterations=has_trace))
    given = zip(WEIGHTS, (weights, sampling_weights), strict=True)
    arrays = {
        name: pd.Series(values).to_numpy(copy=True)
        for name, values in given
        if not isinstance(values, str | None)
    }
    return replace(model, how_read=how_read, source=Source(Table.of(frame), arrays))


def updated(
    model: FittedModel, data: Data | None, formula: str | None, changes: dict[str, Any]
) -> FittedModel:
    if model.spec is None:
        raise RVMValueError(
            "update() needs the fit's arguments, which a file of format 1 did not keep. "
            "Call rvm() instead."
        )
    arguments = model.spec.arguments()
    if unknown := [name for name in changes if name not in arguments]:
        raise RVMTypeError(f"update() takes rvm()'s arguments, and not {listed(unknown)}.")
    if (name := model.array_of_weights) and not changes.keys() & WEIGHTS:
        if data is not None or model.source is None:
            raise RVMValueError(
                f"This fit's {name} came as an array. Pass data= and {name}= together, or "
                f"{name}=None for none."
            )
        arguments[name] = model.source.arrays[name]
    has_own_rows = data is None and model.source is not None
    if is_array(arguments["noise"]) and "noise" not in changes and not has_own_rows:
        raise RVMValueError(
            "This fit's noise came as an array. Pass data= and noise= together, or noise=None "
            "to have it learnt."
        )
    arguments |= changes
    formula = (
        model.design.formula if formula is None else _edited(model.design.formula, formula)
    )
    spec = Spec.checked(formula, **arguments)
    try:
        frame = (
            model.source_rows[0].frame
            if data is None
            else as_frame(data, partial(known_of, model))
        )
        new = fitted(spec, frame, *(arguments[name] for name in WEIGHTS))
    except RVMValueError as error:
        if data is None and model.source is None and model.design.has_rows:
            raise RVMValueError(
                f"{error}\nA saved fit keeps only the rows and columns that its terms used. "
                "If more are needed, pass data=."
            ) from None
        raise
    if not new.how_read:
        new.how_read.update(model.how_read)
    return sparsified(new, model.projected.size) if model.projected and new.has_kernel else new


def _edited(old: str, new: str) -> str:
    """Apply an update's formula to the old one.

    If the left side is '.' or empty, a '.' on the right is the old right side, as in R.
    """
    if not isinstance(new, str) or not (edit := re.fullmatch(r"\s*\.?\s*~(.*)", new, re.S)):
        return new
    left, right = re.findall(r"((?:`[^`]*`|[^~])*)~(.*)", old, re.S)[0]
    is_first = re.fullmatch(r"\s*\.\s*([-+].*)?", edit[1], re.S)
    start, rest = (right.strip(), edit[1].lstrip()[1:]) if is_first else ("", edit[1])
    rest = _DOT.sub(lambda found: found[1] or f"({right.strip()})", rest)
    return f"{left.strip()} ~ {(start + rest).strip()}"
