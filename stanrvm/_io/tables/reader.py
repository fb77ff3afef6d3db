"""Reading a file of any supported kind, which its contents decide."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Collection
from os import PathLike
from typing import Any

import pandas as pd
import pyarrow as pa

from ..._support import limits
from ..._support.errors import RVMOSError, RVMValueError
from ..._support.files import as_path
from . import arff, binary, r_files, text, workbook
from .cells import typed
from .grid import Body
from .layout import find_table
from .notes import without_unlabelled_total
from .options import HOW_READ, Known, Options

__all__ = ["Options", "read", "read_table"]

#: Each by how its files begin.
_PACKERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
}
_STATISTICAL = {
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00": ("read_dta", "Stata"),
    rb"\$FL[23]@": ("read_sav", "SPSS"),
    rb"\x00{12}\xc2\xea\x81\x60": ("read_sas7bdat", "SAS"),
    rb"HEADER RECORD\*{7}LIB": ("read_xport", "SAS"),
}
_REFUSED = {
    rb"\xd0\xcf\x11\xe0": "an old or encrypted workbook. Save it as plain xlsx or CSV",
    rb"ARROW1|FEA1": "Feather. Read it with pandas.read_feather",
    rb"\x89HDF": "HDF5. Read it with pandas.read_hdf",
    rb"SQLite format": "a database. Read a table of it with pandas.read_sql",
    rb"%PDF": "a PDF. Save its table as CSV",
    rb'\s*(\[\s*)?\{\s*"': "JSON. Read it with pandas.read_json",
    rb"(?i)\s*<(\?xml|!doctype|html|table)": "HTML or XML. Read it with pandas.read_html",
    rb"[-+\d.,]+([ \t]+\d+:[-+\d.eE]+)+\s*[\r\n]": "in LIBSVM's sparse format. Read it with "
    "sklearn.datasets.load_svmlight_file",
}


def read_table(
    path: str | PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | bool | None = None,
    sheet: str | None = None,
    missing: Collection[str] | None = None,
    footer: int | None = None,
) -> pd.DataFrame:
    """Read CSV or TSV as people save them, xlsx, Parquet, KEEL, ARFF, Stata, SPSS, SAS or R.

    Every option is found from the file. Where that could go two ways, an error or a
    warning names the one to pass. A fit of the table reads later files in the same way.

    Args:
        path: The file, which may be packed by gzip, bzip2, xz or zstd.
        sep: The character between cells; " " for any run of spaces.
        decimal: "." or ",".
        encoding: A Python codec, such as "cp1251".
        header: The line or row that holds the column names, counted from 1. With False
            there is none, and the columns are V1, V2 and so on.
        sheet: A workbook's sheet, or an R workspace's data frame, by name.
        missing: All the spellings of a missing value, besides an empty cell.
        footer: How many rows at the end are notes or totals.
    """
    asked = sep, decimal, encoding, header, sheet, missing, footer
    return read(path, Options.checked(*asked, Known()))


def read(path: str | PathLike[str], options: Options) -> pd.DataFrame:
    try:
        table, how = _parsed(path, options)
    except RVMValueError as error:
        raise RVMValueError(f"Cannot read {path}. {error}") from error.__cause__
    missing = None if options.missing is None else sorted(options.missing)
    how |= {"encoding": options.encoding, "missing": missing}
    table.attrs[HOW_READ] = {name: value for name, value in how.items() if value is not None}
    return table


def _content(path: str | PathLike[str]) -> bytes:
    try:
        with as_path(path).open("rb") as file:
            start, content = file.peek(8), io.BytesIO()
            packer = next((p for mark, p in _PACKERS.items() if re.match(mark, start)), None)
            if not packer and (size := os.fstat(file.fileno()).st_size):
                if size > limits.TABLE_BYTES:
                    raise binary.too_large()
                return file.read(size)  # Without a size it would copy the whole once more.
            source = packer(file) if packer else file
            while part := source.read(1 << 22):
                if content.write(part) and content.tell() > limits.TABLE_BYTES:
                    raise binary.too_large()
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if isinstance(error, OSError) and error.errno:
            raise RVMOSError(f"Cannot read {path}: {error.strerror}.") from error
        raise RVMValueError(f"Its packed data is damaged or cut short: {error}.") from error
    return content.getvalue()


def _parsed(path: str | PathLike[str], options: Options) -> tuple[pd.DataFrame, dict[str, Any]]:
    content, usual = _content(path), options.known.how_read
    if content.startswith(b"PAR1"):
        return binary.parquet(content), {}
    if content.startswith(b"PK\x03\x04"):
        return workbook.read(content, options)
    if saved := re.match(
        rb"(RD[XA][23]\n)?(X\n\x00\x00\x00[\x02\x03]|A\n[23]\n\d{6}\n)", content
    ):
        return r_files.read(content, options.sheet, is_workspace=bool(saved[1])), {}
    for mark, (function, program) in _STATISTICAL.items():
        if re.match(mark, content):
            return binary.statistical(content, function, program, options.encoding), {}
    for mark, kind in _REFUSED.items():
        if re.match(mark, content):
            raise RVMValueError(f"It is {kind}, and pass that.")
    content = text.as_utf8(content, options.encoding, usual.get("encoding"))
    if arff.is_arff(content):
        return arff.read(content, options), {}
    sep, grid = text.split(content, options)
    del content
    layout = find_table(grid, options)
    columns = {name: layout.of(grid.columns[j]) for name, j in layout.columns.items()}
    body = Body(columns, grid.lines[layout.rows], sep, layout.has_header)
    del grid
    values, decimal = typed(body, options)
    table = pd.DataFrame(values, copy=False)
    pa.default_memory_pool().release_unused()
    if options.footer is None:
        table = without_unlabelled_total(table, body.lines[-1])
    return table, {"sep": body.sep, "decimal": decimal, "header": body.has_header}
