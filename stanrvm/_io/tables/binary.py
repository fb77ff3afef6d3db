"""Workbooks and Parquet files, through their libraries."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from ..._support import limits
from ..._support.errors import RVMError, RVMValueError
from ..._support.extras import require
from ..._support.wording import listed
from .layout import Line


def too_large() -> RVMValueError:
    return RVMValueError(
        f"It unpacks to over {limits.TABLE_BYTES / 1e9:g} GB, or {limits.DATA_CELLS:,} "
        "cells. Read the rows and columns that you need with pandas, and pass that frame."
    )


@contextmanager
def _as(kind: str) -> Iterator[None]:
    """The libraries raise errors of many types on a damaged file."""
    try:
        yield
    except RVMError:
        raise
    except Exception as error:
        raise RVMValueError(f"It is not {kind}, or is damaged: {error}") from error


def parquet(content: bytes) -> pd.DataFrame:
    library = require("pyarrow.parquet", "Reading Parquet")
    with _as("a Parquet file"):
        file = library.ParquetFile(io.BytesIO(content))
        if file.metadata.num_rows * file.metadata.num_columns > limits.DATA_CELLS:
            raise too_large()
        return file.read().to_pandas()


def workbook(content: bytes, sheet: str | None) -> list[Line]:
    """The cells of the named sheet, or of the only visible one that has any."""
    library = require("openpyxl", "Reading xlsx")
    with _as("an xlsx workbook"), warnings.catch_warnings():
        # It warns of styles and extensions that it does not keep.
        warnings.filterwarnings("ignore", module="openpyxl")
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.TABLE_BYTES:
                raise too_large()
        book = library.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        if sheet is not None and sheet not in book.sheetnames:
            raise RVMValueError(f"It has no sheet {sheet!r}, only {listed(book.sheetnames)}.")
        visible = [each for each in book.worksheets if each.sheet_state == "visible"]
        found = {}
        for each in visible if sheet is None else [book[sheet]]:
            each.reset_dimensions()  # Some programs record them wrongly.
            rows = enumerate(each.iter_rows(values_only=True), 1)
            cells = (Line(n, ["" if v is None else str(v).strip() for v in r]) for n, r in rows)
            if lines := [line for line in cells if any(line.cells)]:
                found[each.title] = lines
    if len(found) > 1:
        raise RVMValueError(
            f"It has the sheets {listed(found)}. Pass read_table one as sheet=."
        )
    lines = next(iter(found.values()), [])
    width = max((len(line.cells) for line in lines), default=0)
    return [Line(number, cells + [""] * (width - len(cells))) for number, cells in lines]
