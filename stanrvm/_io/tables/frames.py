"""Whatever a user passes as data, as a pandas DataFrame."""

import os
from typing import Any

import pandas as pd

from ..._support.errors import RVMTypeError
from ..._support.extras import require
from .reader import Options, read

#: A pandas, Polars or Arrow table, or a file's path.
Data = Any


def as_frame(data: Data, like: pd.DataFrame | None = None) -> pd.DataFrame:
    """`like` is the training data, whose text columns stay text when read from a file."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, str | os.PathLike):
        return read(data, Options(labels={} if like is None else labels_of(like)))
    library = type(data).__module__.partition(".")[0]
    if (
        library in ("polars", "pyarrow")
        and hasattr(data, "schema")
        and hasattr(data, "to_pandas")
    ):
        require("pyarrow", "A Polars table")
        return data.to_pandas()
    hints = {
        "Series": " For one row, use data.iloc[[i]] with two brackets.",
        "LazyFrame": " Call .collect() on it first.",
    }
    raise RVMTypeError(
        "data must be a pandas DataFrame, a Polars or Arrow table, or a file's path, not "
        f"{type(data).__name__}.{hints.get(type(data).__name__, '')}"
    )


def labels_of(frame: pd.DataFrame) -> dict[str, frozenset[str]]:
    """The levels of each column that holds text."""
    columns = (
        (name, column) for name, column in frame.items() if column.dtype.kind not in "biuf"
    )
    distinct = {str(name): column.dropna().unique().tolist() for name, column in columns}
    return {
        name: frozenset(values)
        for name, values in distinct.items()
        if all(isinstance(value, str) for value in values)
    }
