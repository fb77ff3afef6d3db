"""Whatever a user passes as data, as a pandas DataFrame."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from ..._design.columns import ordered_levels
from ..._support.errors import RVMTypeError, RVMValueError
from .binary import of_arrow
from .options import Known
from .reader import Options, read

#: A pandas, Polars or Arrow table, a dict, a list of dicts, or a file's path.
Data = Any
#: The levels of each column that holds text.
Labels = dict[str, frozenset[str]]


def as_frame(data: Data, known: Callable[[], Known] = Known) -> pd.DataFrame:
    """A file is read in the light of what is `known`."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, str | os.PathLike):
        return read(data, Options.for_fit(known()))
    if isinstance(data, Mapping):
        return _of_columns(data)
    if isinstance(data, list | tuple) and data and all(isinstance(r, Mapping) for r in data):
        return pd.DataFrame(list(map(dict, data)))
    if is_arrow_table(data):
        return _of_arrow_table(data)
    hints = {
        "Series": " For one row, use data.iloc[[i]] with two brackets.",
        "LazyFrame": " Call .collect() on it first.",
    }
    raise RVMTypeError(
        "data must be a pandas DataFrame, a Polars or Arrow table, a dict, a list of dicts, "
        f"or a file's path, not {type(data).__name__}.{hints.get(type(data).__name__, '')}"
    )


def is_arrow_table(data: Any) -> bool:
    """Whether the data is a table of Polars or PyArrow."""
    library = type(data).__module__.partition(".")[0]
    return library in ("polars", "pyarrow") and all(
        hasattr(data, n) for n in ("schema", "to_pandas")
    )


def _of_arrow_table(table: Any) -> pd.DataFrame:
    """An unordered category's levels come in order of appearance, which means nothing. A Polars
    Enum has an order, though older versions do not tell Arrow so."""
    is_polars = hasattr(table, "to_arrow")
    frame = of_arrow(pa.table(table.to_arrow() if is_polars else table))
    for position, (name, column) in enumerate(frame.items()):
        if is_polars and type(table.schema[name]).__name__ == "Enum":
            frame.isetitem(position, column.cat.as_ordered().array)
        elif isinstance(column.dtype, pd.CategoricalDtype) and not column.cat.ordered:
            levels = ordered_levels(column.cat.categories.to_numpy(object))
            frame.isetitem(position, column.cat.reorder_categories(list(levels)).array)
    return frame


def _of_columns(data: Mapping[Any, Any]) -> pd.DataFrame:
    """A dict of single values is one row."""
    if not any(map(pd.api.types.is_list_like, data.values())):
        return pd.DataFrame([dict(data)])
    try:
        return pd.DataFrame(dict(data))
    except (TypeError, ValueError) as error:
        raise RVMValueError(
            f"A dict must hold one value for each column, or lists of one length: {error}."
        ) from None


def labels_of(frame: pd.DataFrame) -> Labels:
    columns = (
        (name, column) for name, column in frame.items() if column.dtype.kind not in "biuf"
    )
    distinct = {str(name): column.dropna().unique().tolist() for name, column in columns}
    return {
        name: frozenset(values)
        for name, values in distinct.items()
        if all(isinstance(value, str) for value in values)
    }
