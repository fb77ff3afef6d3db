"""Ranking fits of the same rows by cross-validation."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from .._evaluation.comparison import ranked, ranked_on
from .._io.tables.frames import Data
from .._support.errors import RVMTypeError, RVMValueError
from .fit import Fit, model_of, table_for


def compare(
    *fits: Fit | Mapping[Any, Fit], data: Data | None = None, **named: Fit
) -> pd.DataFrame:
    """Rank fits by their cross-validated log predictive density, best first.

    Pass fits by keyword or in a dict to name them; otherwise they are numbered from 1. With
    `data`, they are ranked on those rows instead, and the table has no `p_loo` or `high_k`.

    Returns:
        A row a fit: `elpd` and its `se`; `elpd_diff` from the best, and `se_diff`, the
        standard error of that difference; `p_loo`, the amount by which the training rows'
        own log density exceeds `elpd`; and `high_k`. That is 0 unless the fit cannot be
        validated, and then counts the rows whose Pareto k is above the limit. A difference
        under twice its error is weak evidence.
    """
    if isinstance(data, Fit):
        raise RVMTypeError(
            "data= is the rows to compare on. To give a fit that name, write "
            "compare({'data': fit, ...})."
        )
    pairs: list[tuple[Any, Any]] = []
    for number, given in enumerate(fits, 1):
        pairs += given.items() if isinstance(given, Mapping) else [(f"model {number}", given)]
    pairs += named.items()
    for name, fit in pairs:
        if not isinstance(fit, Fit):
            raise RVMTypeError(f"compare() takes fits, but {name!r} is a {type(fit).__name__}.")
    if len(pairs) < 2:
        raise RVMValueError("compare() needs at least two fits.")
    if data is None:
        return ranked([(name, model_of(fit)) for name, fit in pairs])
    return ranked_on([(name, model_of(fit), table_for(fit, data).frame) for name, fit in pairs])
