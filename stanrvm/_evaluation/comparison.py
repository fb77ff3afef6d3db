"""Ranking models of the same rows by leave-one-out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._design.design import Design
from .._support.errors import RVMValueError
from .._training.model import FittedModel
from .loo import leave_one_out, standard_error


def ranked(models: Sequence[tuple[Any, FittedModel]]) -> pd.DataFrame:
    """`compare`'s table, from names and models."""
    first_name, first = models[0][0], models[0][1].design
    for name, model in models[1:]:
        if not _same_data(first, model.design):
            raise RVMValueError(
                f"{first_name!r} ({len(first.rows):,} rows) and {name!r} "
                f"({len(model.design.rows):,} rows) differ in their rows, response or weights, "
                "so their scores cannot be compared. Drop incomplete rows first, and fit both "
                "to that frame."
            )
    results = [(name, leave_one_out(model)) for name, model in models]
    results.sort(key=lambda pair: -pair[1].elpd.sum())
    best = results[0][1].elpd
    rows = [
        {
            "elpd": loo.elpd.sum(),
            "se": standard_error(loo.elpd),
            "elpd_diff": loo.elpd.sum() - best.sum(),
            "se_diff": standard_error(loo.elpd - best),
            "p_loo": loo.p_loo,
            "high_k": int((loo.pareto_k > loo.k_limit).sum()),
        }
        for _, loo in results
    ]
    return pd.DataFrame(rows, pd.Index([name for name, _ in results], name="model"))


def _same_data(first: Design, other: Design) -> bool:
    """Classes may have other names or codes, if they part the rows in the same way."""
    a, b = first.rows, other.rows
    if not (
        first.frame.index.equals(other.frame.index)
        and np.array_equal(a.weight, b.weight)
        and first.family.has_classes == other.family.has_classes
    ):
        return False
    if first.family.has_classes:
        return len(set(zip(a.y, b.y, strict=True))) == len(set(a.y)) == len(set(b.y))
    return np.array_equal(a.y, b.y)
