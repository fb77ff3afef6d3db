"""Ranking models of the same rows by cross-validation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._design.design import Design
from .._families.family import Family
from .._fitting.model import FittedModel
from .._model.rows import Rows
from .._predictive.scores import score
from .._support.arrays import Array
from .._support.errors import RVMValueError, warn
from .._support.wording import listed
from .._validation.folds import Folds
from .._validation.loo import leave_one_out
from .._validation.validation import VARIANCE_INFLATION, pointwise_elpd, validation
from .scoring import cross_validated_weight, group_variance, scored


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
    folds = None if design.outer_factor is None or models[0][1].lifetimes else Folds.of(design)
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


def ranked_on(models: Sequence[tuple[Any, FittedModel, pd.DataFrame]]) -> pd.DataFrame:
    """Rank named models on new rows, which each has read in its own way."""
    found = [(name, model, scored(model, frame)) for name, model, frame in models]
    first_name, first_model, first = found[0]
    for name, model, data in found[1:]:
        families = first_model.design.family, model.design.family
        is_alike = np.array_equal(first.positions, data.positions)  # type: ignore[arg-type]
        if not (is_alike and _same_responses(first.rows, data.rows, *families)):
            raise RVMValueError(
                f"{first_name!r} ({len(first.rows):,} rows) and {name!r} ({len(data.rows):,} "
                "rows) differ in their response, their weights or the rows that they can "
                "predict, so their scores cannot be compared. Drop incomplete rows first."
            )
    weight = first.rows.weight
    unit = first.observation_weight[first_model.design.family.strata(first.rows.y)]
    groups = [
        data.rows.groups[:, factor]
        for _, model, data in found
        if (factor := model.design.outer_factor) is not None
    ]

    def error(terms: Array) -> float:
        errors = terms - np.average(terms, weights=weight)
        if groups:  # `scored` has raised the unit by a design effect, for one fit alone.
            return float(np.sqrt(max(group_variance(g, weight * errors) for g in groups)))
        return float(np.sqrt((weight * unit) @ errors**2))

    logs = sorted(
        ((name, data.scores.log_density) for name, _, data in found),
        key=lambda pair: -weight @ pair[1],
    )
    best = logs[0][1]
    rows = [
        (weight @ own, error(own), weight @ (own - best), error(own - best)) for _, own in logs
    ]
    names = pd.Index([name for name, _ in logs], name="model")
    return pd.DataFrame(rows, names, ["elpd", "se", "elpd_diff", "se_diff"])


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
    return first.frame.index.equals(other.frame.index) and _same_responses(
        first.population, other.population, first.family, other.family
    )


def _same_responses(a: Rows, b: Rows, first: Family, other: Family) -> bool:
    """Classes may have other names or codes, if they part the rows in the same way."""
    if not (
        np.allclose(a.weight, b.weight, 1e-9, 0)
        and first.has_classes == other.has_classes
        and first.call == other.call
    ):
        return False
    if first.has_classes:
        return len(set(zip(a.y, b.y, strict=True))) == len(set(a.y)) == len(set(b.y))
    return np.array_equal(a.y, b.y)
