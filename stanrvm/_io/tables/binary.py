"""Typed files, each through its library: Parquet, Stata, SPSS and SAS."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ..._design.columns import level_text
from ..._design.response import EVENTS
from ..._support import limits
from ..._support.arrays import EXACT_INTEGERS
from ..._support.errors import RVMError, RVMValueError, warn
from ..._support.extras import require

_STATA_EPOCH = pd.Timestamp("1960-01-01")
_PARTS_OF_A_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}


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
        return of_arrow(file.read())


def statistical(
    content: bytes, function: str, program: str, encoding: str | None
) -> pd.DataFrame:
    """Read a statistical package's file by pyreadstat's `function`."""
    read = getattr(require("pyreadstat", f"Reading a {program} file"), function)
    with reading(f"a {program} file"):
        table, details = read(io.BytesIO(content), encoding=encoding)
        # Only so does it tell which codes mean missing.
        declared = (
            read(io.BytesIO(content), encoding=encoding, metadataonly=True, user_missing=True)[
                1
            ]
            if details.variable_value_labels
            else details
        )
    for name, form in details.original_variable_types.items():
        if program == "Stata" and table[name].dtype.kind in "iuf":
            table[name] = _stata_dates(table[name], form or "")
    for name in table.columns[[pd.api.types.is_string_dtype(dtype) for dtype in table.dtypes]]:
        table[name] = table[name].mask(table[name] == "")  # Their only missing text.
    labels = {
        name: _without_missing_codes(
            of_codes, table[name], declared.missing_ranges.get(name, [])
        )
        for name, of_codes in details.variable_value_labels.items()
    }
    return with_value_labels(table, {name: kept for name, kept in labels.items() if kept})


def _without_missing_codes(
    labels: Mapping[Any, str], column: pd.Series, ranges: list[Mapping[str, Any]]
) -> dict[Any, str]:
    """SPSS declares `ranges` of them. Stata's and SAS's are letters in a column of numbers."""
    is_numeric = not any(isinstance(value, str) for value in column.unique())
    return {
        code: label
        for code, label in labels.items()
        if pd.notna(code)
        and not (is_numeric and isinstance(code, str))
        and not any(span["lo"] <= code <= span["hi"] for span in ranges)
    }


def _stata_dates(column: pd.Series, form: str) -> pd.Series:
    """pyreadstat leaves a date as a number if its format says how to display it."""
    if not (found := re.match(r"%-?(?:t([cCdwmqh])|(d))", form)):
        return column
    unit = found[1] or found[2]
    if unit in "cCd":
        return _STATA_EPOCH + pd.to_timedelta(column, "D" if unit == "d" else "ms")
    year, part = divmod(column, _PARTS_OF_A_YEAR[unit])
    month = 1 if unit == "w" else 1 + part * 12 / _PARTS_OF_A_YEAR[unit]
    starts = pd.DataFrame({"year": _STATA_EPOCH.year + year, "month": month, "day": 1})
    return pd.to_datetime(starts) + pd.to_timedelta(7 * part * (unit == "w"), "D")


def with_value_labels(
    table: pd.DataFrame, every: Mapping[str, Mapping[Any, str]]
) -> pd.DataFrame:
    """A column whose values all have labels becomes categorical, in the order of its codes."""
    for name, labels in every.items():
        if table[name].dropna().isin(list(labels)).all():
            shared = Counter(labels.values())
            texts = {
                code: labels[code] + f" ({level_text(code)})" * (shared[labels[code]] > 1)
                for code in sorted(labels, key=lambda code: (isinstance(code, str), code))
            }
            if set(table[name].dropna()) == {0, 1}:
                table.attrs.setdefault(EVENTS, {})[name] = texts[1]
            table[name] = pd.Categorical(
                table[name].map(texts), [*texts.values()], ordered=True
            )
        elif used := {c: label for c, label in labels.items() if (table[name] == c).any()}:
            warn(
                f"Column {name!r} keeps its codes, since only some have labels: {used}. If "
                "those mean missing, replace them."
            )
    return table


def of_arrow(table: pa.Table) -> pd.DataFrame:
    """A long whole number stays exact beside a missing value."""
    for position, field in enumerate(table.schema):
        # Polars' categories have unsigned codes, which older pyarrow cannot hand to pandas.
        if pa.types.is_dictionary(field.type):
            signed = pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered)
            table = table.set_column(position, field.name, table.column(position).cast(signed))
    frame = table.to_pandas()
    for name, column in zip(table.column_names, table.columns, strict=True):
        is_rounded = pa.types.is_integer(column.type) and column.null_count and name in frame
        if is_rounded and (frame[name].abs() >= EXACT_INTEGERS).any(axis=None):
            frame[name] = pd.array(column.to_pylist())
    return frame
