"""A number for each row, such as its case weight, from a column's name or an array."""

from typing import Any

import numpy as np
import pandas as pd

from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.wording import located
from .columns import Table


def case_weights(weights: Any, table: Table, argument: str = "weights") -> Array:
    """One weight for each row, NaN where it is missing."""
    index = table.frame.index
    if weights is None:
        return np.ones(len(index))
    title = argument
    if isinstance(weights, str):
        title, weights = f"The {argument} column {weights!r}", table.column(weights)
    if np.shape(weights) != (len(index),):
        raise RVMValueError(
            f"{argument} must be a column's name or have one number for each of the "
            f"{len(index):,} rows, but its shape is {np.shape(weights)}."
        )
    if isinstance(weights, pd.Series) and not weights.index.equals(index):
        raise RVMValueError(
            f"{argument} is a Series whose index differs from the data's. Reindex it, or "
            f"pass {argument}.to_numpy() to match the rows by position."
        )
    try:
        values = pd.Series(weights).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise RVMValueError(f"{title} must hold numbers.") from None
    if (bad := (values < 0) | np.isinf(values)).any():
        raise RVMValueError(
            f"{title} has a negative or infinite value ({located(index, bad)})."
        )
    return values
