"""Ranking models of the same rows by cross-validation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._design.design import Design
from .._fitting.model import FittedModel
from .._predictive.scores import score
from .._support.arrays import Array
from .._support.errors import RVMValueError, warn
from .._support.wording import listed
from .._validation.folds import Folds
from .._validation.loo import leave_one_out
from .._validation.validation import VARIANCE_INFLATION, pointwise_elpd, validation
from .scoring import cross_validated_weight, group_variance


def ranked(models: Sequence[tuple[Any, FittedModel]]) -> pd.DataFrame:
    """Rank named models, as `compare`'s table."""
    first_name, first = models[0][0], models[0][1].design
    for name, model in models[1:]:
        if not _same_data(first, model.design):
            raise RVMValueError(
                f"{first_name!r} ({len(first.rows):,} rows) and {name!r} "
                f"({len(model.design.rows):,} rows) differ in their rows, response or weights, "
                "so their scores cannot be compared. Drop incomplete rows first, and fit both "
                "to that frame."
            )
    if flattered := [name for name, model in models if not validation(model)]:
        warn(
            f"{listed(flattered)} cannot be validated, and leave-one-out stands in. It reuses "
            "the rows that chose the kernel and the centres, so the ranking may be wrong."
        )
    # A fit that has seen a row's group would have an easier task than one that has not.
    grouped = (model.design for _, model in models if model.design.outer_factor is not None)
    design = min(grouped, key=_outer_groups, default=first)
    folds = None if design.outer_factor is None else Folds.of(design)
    results = [(name, model, pointwise_elpd(model, folds)) for name, model in models]
    results.sort(key=lambda result: -result[2].sum())
    best = results[0][2]
    rows = [
        {
            "elpd": elpd.sum(),
            "se": standard_error(design if folds else model.design, elpd),
            "elpd_diff": elpd.sum() - best.sum(),
            "se_diff": standard_error(design if folds else model.design, elpd - best),
            "p_loo": elpd_in_sample(model) - elpd.sum(),
            "high_k": 0 if validation(model) else int(leave_one_out(model).is_unreliable.sum()),
        }
        for _, model, elpd in results
    ]
    return pd.DataFrame(rows, pd.Index([name for name, *_ in results], name="model"))


def standard_error(design: Design, pointwise: Array) -> float:
    """The standard error of a sum over the training rows, of cross-validated terms that include
    their weights.
    """
    weight = design.population.weight
    errors = pointwise - weight * pointwise.sum() / weight.sum()
    variance = errors**2 / weight @ cross_validated_weight(design)[design.strata]
    if (factor := design.outer_factor) is not None:
        between = group_variance(design.rows.groups[:, factor], errors)
        variance = max(variance, VARIANCE_INFLATION * between)
    return float(np.sqrt(variance))


def _outer_groups(design: Design) -> int:
    return len(np.unique(design.rows.groups[:, design.outer_factor]))


def elpd_in_sample(model: FittedModel) -> float:
    rows = model.design.population
    return float(rows.weight @ score(model.predictor.recalibrated, rows).log_density)


def _same_data(first: Design, other: Design) -> bool:
    """Classes may have other names or codes, if they part the rows in the same way."""
    a, b = first.population, other.population
    if not (
        first.frame.index.equals(other.frame.index)
        and np.allclose(a.weight, b.weight, 1e-9, 0)
        and first.family.has_classes == other.family.has_classes
        and first.family.call == other.family.call
    ):
        return False
    if first.family.has_classes:
        return len(set(zip(a.y, b.y, strict=True))) == len(set(a.y)) == len(set(b.y))
    return np.array_equal(a.y, b.y)
