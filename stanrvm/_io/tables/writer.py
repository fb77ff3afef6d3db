"""Writing a table as CSV that is safe to open in a spreadsheet."""

import csv
from os import PathLike
from typing import IO, Any

import pandas as pd

from ..._support.errors import RVMTypeError
from ..._support.files import as_path, replacing
from .formula_injection import guarded


def write_table(table: pd.DataFrame | pd.Series, path: str | PathLike[str]) -> None:
    """Write CSV in UTF-8, at full precision, whole or not at all.

    Text is quoted. If it begins as a formula would, it gets an apostrophe in front, which
    `read_table` takes off again. The index is written unless it is the default one.
    """
    if not isinstance(table, pd.DataFrame | pd.Series):
        raise RVMTypeError(f"Expected a DataFrame or a Series, not {type(table).__name__}.")
    with (
        replacing(as_path(path)) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        write_csv(pd.DataFrame(table), file)


def write_csv(table: pd.DataFrame, file: IO[str]) -> None:
    if table.index.name is not None or not table.index.equals(pd.RangeIndex(len(table))):
        table = table.reset_index(allow_duplicates=True)
    names = [
        " ".join(map(str, n)).strip() if isinstance(n, tuple) else n for n in table.columns
    ]
    safe = table.set_axis([_safe(name) for name in names], axis=1)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biufMm":
            safe.isetitem(position, safe.iloc[:, position].astype(object).map(_safe).array)
    safe.to_csv(file, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def _safe(value: Any) -> Any:
    return guarded(value) if isinstance(value, str) else value
