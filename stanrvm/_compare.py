"""Ranking fits of the same rows by leave-one-out."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ._design.design import Design
from ._design.response import Numbers
from ._errors import RVMTypeError, RVMValueError
from ._evaluation.loo import standard_error
from ._fit import Fit


def compare(*fits: Fit | Mapping[Any, Fit], **named: Fit) -> pd.DataFrame:
    """Rank fits by PSIS leave-one-out, best first.

    Pass fits by keyword or in a dict to name them; otherwise they are numbered from 1.

    Returns:
        A row a fit: `elpd` and its `se`; `elpd_diff` from the best, and `se_diff`, the
        standard error of that difference; `p_loo`; and `high_k`, the number of rows whose
        Pareto k is above the limit. A difference under twice its error is weak evidence.
    """
    pairs: list[tuple[Any, Any]] = []
    for number, given in enumerate(fits, 1):
        pairs += given.items() if isinstance(given, Mapping) else [(f"model {number}", given)]
    pairs += named.items()
    _check(pairs)
    results = sorted(((name, fit._loo) for name, fit in pairs), key=lambda pair: -pair[1].elpd)
    best = results[0][1]
    rows = [
        {
            "elpd": loo.elpd,
            "se": loo.se,
            "elpd_diff": loo.elpd - best.elpd,
            "se_diff": standard_error(
                loo.pointwise["elpd"].to_numpy() - best.pointwise["elpd"].to_numpy()
            ),
            "p_loo": loo.p_loo,
            "high_k": int((loo.pareto_k > loo.k_limit).sum()),
        }
        for _, loo in results
    ]
    return pd.DataFrame(rows, pd.Index([name for name, _ in results], name="model"))


def _same_response(first: Design, other: Design) -> bool:
    """Classes may have other names or codes, if they part the rows in the same way."""
    a, b = first.rows.y, other.rows.y
    if isinstance(first.response, Numbers) or isinstance(other.response, Numbers):
        return type(first.response) is type(other.response) and np.array_equal(a, b)
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def _check(pairs: list[tuple[Any, Any]]) -> None:
    for name, fit in pairs:
        if not isinstance(fit, Fit):
            raise RVMTypeError(f"compare() takes fits, but {name!r} is a {type(fit).__name__}.")
    if len(pairs) < 2:
        raise RVMValueError("compare() needs at least two fits.")
    first_name, first = pairs[0][0], pairs[0][1]._design
    for name, fit in pairs[1:]:
        other = fit._design
        same = (
            other.frame.index.equals(first.frame.index)
            and np.array_equal(other.rows.weight, first.rows.weight)
            and _same_response(first, other)
        )
        if not same:
            raise RVMValueError(
                f"{first_name!r} ({len(first.rows):,} rows) and {name!r} ({len(other.rows):,} "
                "rows) differ in their rows, response or weights, so their scores cannot be "
                "compared. Drop incomplete rows first, and fit both to that frame."
            )
