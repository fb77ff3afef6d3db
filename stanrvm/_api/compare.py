"""Ranking fits of the same rows by cross-validation."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from .._evaluation.comparison import ranked
from .._support.errors import RVMTypeError, RVMValueError
from .fit import Fit, model_of


def compare(*fits: Fit | Mapping[Any, Fit], **named: Fit) -> pd.DataFrame:
    """Rank fits by their cross-validated log predictive density, best first.

    Pass fits by keyword or in a dict to name them; otherwise they are numbered from 1.

    Returns:
        A row a fit: `elpd` and its `se`; `elpd_diff` from the best, and `se_diff`, the
        standard error of that difference; `p_loo`, the amount by which the training rows'
        own log density exceeds `elpd`; and `high_k`. That is 0 unless the fit cannot be
        validated, and then counts the rows whose Pareto k is above the limit. A difference
        under twice its error is weak evidence.
    """
    pairs: list[tuple[Any, Any]] = []
    for number, given in enumerate(fits, 1):
        pairs += given.items() if isinstance(given, Mapping) else [(f"model {number}", given)]
    pairs += named.items()
    for name, fit in pairs:
        if not isinstance(fit, Fit):
            raise RVMTypeError(f"compare() takes fits, but {name!r} is a {type(fit).__name__}.")
    if len(pairs) < 2:
        raise RVMValueError("compare() needs at least two fits.")
    return ranked([(name, model_of(fit)) for name, fit in pairs])
