"""An xlsx workbook's sheet. Its cells keep the types that they were given."""

import io
import warnings
import zipfile
from typing import Any

import numpy as np
import pandas as pd

from ..._support import limits
from ..._support.errors import RVMValueError
from ..._support.extras import require
from ..._support.wording import listed
from .binary import reading, too_large
from .cells import Column, labels
from .grid import Grid
from .layout import find_table
from .notes import without_unlabelled_total
from .options import Options


def read(content: bytes, options: Options) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The table, and how it was read."""
    sheet, rows = _sheet(content, options)
    texts = [["" if value is None else str(value) for value in row] for row in rows]
    layout = find_table(grid := Grid.of(texts, range(1, len(rows) + 1)), options)
    table = pd.DataFrame(
        {
            name: _typed(
                Column.of(name, [layout.of(grid.columns[j])], options, "."),
                [rows[k][j] if j < len(rows[k]) else None for k in layout.rows],
                options,
            )
            for name, j in layout.columns.items()
        }
    )
    if options.footer is None:
        table = without_unlabelled_total(table, layout.rows[-1] + 1)
    return table, {"sheet": sheet, "header": layout.has_header}


def _typed(column: Column, values: list[Any], options: Options) -> Any:
    """Text among typed numbers is read as they are, if it can be. Other text stays text."""
    is_present = ~column.absent[column.codes]
    kinds = {type(value) for value, present in zip(values, is_present, strict=True) if present}
    if column.readings and kinds != {str}:
        return column.numbers(".")
    if (
        kinds
        and not kinds & {str, int, float, bool}
        and column.name not in options.known.labels
    ):
        return pd.Series(np.where(is_present, np.array(values, object), None)).infer_objects()  # type: ignore[call-overload]
    return labels(column, options)


def _sheet(content: bytes, options: Options) -> tuple[str, list[tuple[Any, ...]]]:
    """The named one, or the only visible one that has any cells."""
    library, sheet = require("openpyxl", "Reading xlsx"), options.sheet
    with reading("an xlsx workbook"), warnings.catch_warnings():
        # It warns of styles and extensions that it does not keep.
        warnings.filterwarnings("ignore", module="openpyxl")
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.TABLE_BYTES:
                raise too_large()
        book = library.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        if sheet is not None and sheet not in book.sheetnames:
            raise RVMValueError(f"It has no sheet {sheet!r}, only {listed(book.sheetnames)}.")
        visible = [
            worksheet for worksheet in book.worksheets if worksheet.sheet_state == "visible"
        ]
        found: dict[str, list[Any]] = {}
        for worksheet in visible if sheet is None else [book[sheet]]:
            worksheet.reset_dimensions()  # Some programs record them wrongly.
            rows = list(worksheet.iter_rows(values_only=True))
            while rows and all(value is None for value in rows[-1]):
                rows.pop()
            found |= {worksheet.title: rows} if rows else {}
    if (usual := options.known.how_read.get("sheet", "")) in found:
        return usual, found[usual]
    if len(found) > 1:
        raise RVMValueError(
            f"It has the sheets {listed(found)}. Pass read_table one as sheet=."
        )
    return next(iter(found.items()), ("", []))
