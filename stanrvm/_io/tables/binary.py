"""Typed files, each through its library: Parquet, Stata, SPSS, SAS and R's."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet

from ..._support import limits
from ..._support.errors import RVMError, RVMValueError, warn
from ..._support.extras import require
from ..._support.wording import listed


def too_large() -> RVMValueError:
    return RVMValueError(
        f"It unpacks to over {limits.TABLE_BYTES / 1e9:g} GB, or {limits.DATA_CELLS:,} "
        "cells. Read the rows and columns that you need with pandas, and pass that frame."
    )


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """The libraries raise errors of many types on a damaged file."""
    try:
        yield
    except RVMError:
        raise
    except Exception as error:
        raise RVMValueError(f"It is not {kind}, or is damaged: {error}") from error


def parquet(content: bytes) -> pd.DataFrame:
    with reading("a Parquet file"):
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        if file.metadata.num_rows * file.metadata.num_columns > limits.DATA_CELLS:
            raise too_large()
        return file.read().to_pandas()


def statistical(
    content: bytes, function: str, program: str, encoding: str | None
) -> pd.DataFrame:
    """By pyreadstat's `function`. A column whose values all have labels is categorical."""
    read = getattr(require("pyreadstat", f"Reading a {program} file"), function)
    with reading(f"a {program} file"):
        table, details = read(io.BytesIO(content), encoding=encoding)
    for name, labels in details.variable_value_labels.items():
        if table[name].dropna().isin(list(labels)).all():
            levels = dict.fromkeys(
                labels[value] for value in sorted(labels, key=_numbers_first)
            )
            table[name] = pd.Categorical(table[name].map(labels), list(levels))
        elif used := {
            code: label for code, label in labels.items() if (table[name] == code).any()
        }:
            warn(
                f"Column {name!r} keeps its codes, since only some have labels: {used}. If "
                "those mean missing, replace them."
            )
    for name in table.columns[[pd.api.types.is_string_dtype(each) for each in table.dtypes]]:
        table[name] = table[name].mask(table[name] == "")  # Their only missing text.
    return table


def _numbers_first(value: Any) -> tuple[bool, Any]:
    return isinstance(value, str), value


def of_r(content: bytes, name: str | None, *, is_workspace: bool) -> pd.DataFrame:
    """An .rds file's data frame, or the one of this `name` in an .rda file."""
    library = require("rdata", "Reading an R file")

    def dates(unit: Any) -> Any:
        return lambda values, _: pd.to_datetime(
            np.ma.filled(np.ma.asarray(values, float), np.nan), unit=unit
        )

    classes = {
        **library.conversion.DEFAULT_CLASS_MAP,
        "Date": dates("D"),
        "POSIXct": dates("s"),
    }
    with reading("an R file"), warnings.catch_warnings():
        # It warns of each class that it does not know, such as a tibble's.
        warnings.filterwarnings("ignore", module="rdata")
        read = library.read_rda if is_workspace else library.read_rds
        found = read(io.BytesIO(content), constructor_dict=classes)
    objects = found if is_workspace else {name: found}
    frames = {key: each for key, each in objects.items() if isinstance(each, pd.DataFrame)}
    if not frames:
        raise RVMValueError("It holds no data frame.")
    if name not in frames and (name is not None or len(frames) > 1):
        raise RVMValueError(
            f"It has the data frames {listed(map(str, frames))}. Pass read_table one as sheet=."
        )
    table = frames[name] if name else next(iter(frames.values()))
    has_row_names = table.index.dtype.kind not in "iu"
    return (table if has_row_names else table.reset_index(drop=True)).rename(columns=str)
