"""Reading a file of any supported kind, which its contents decide."""

import gzip
import io
import zlib
from collections.abc import Collection
from os import PathLike

import pandas as pd

from ..._support import limits
from ..._support.errors import RVMOSError, RVMValueError
from ..._support.files import as_path
from . import arff, binary, text
from .cells import typed
from .layout import laid_out
from .options import Options

__all__ = ["Options", "read", "read_table"]


def read_table(
    path: str | PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    missing: Collection[str] | None = None,
) -> pd.DataFrame:
    """Read CSV or TSV as people save them, xlsx, Parquet, KEEL or ARFF; gzipped or not.

    Every option is found from the file. Where that could go two ways, an error or a
    warning names the one to pass.

    Args:
        path: The file.
        sep: The character between cells; " " for any run of spaces.
        decimal: "." or ",".
        encoding: A Python codec, such as "cp1251".
        header: The line or row that holds the column names, counted from 1.
        sheet: A workbook's sheet, by name.
        missing: All the spellings of a missing value, besides an empty cell.
    """
    return read(path, Options.checked(sep, decimal, encoding, header, sheet, missing, {}))


def read(path: str | PathLike[str], options: Options) -> pd.DataFrame:
    try:
        return _parsed(_content(path), options)
    except RVMValueError as error:
        raise RVMValueError(f"Cannot read {path}. {error}") from error.__cause__


def _content(path: str | PathLike[str]) -> bytes:
    try:
        with as_path(path).open("rb") as file:
            source = gzip.open(file) if file.peek(2)[:2] == b"\x1f\x8b" else file  # noqa: SIM115
            content = io.BytesIO()
            while part := source.read(1 << 24):
                if content.write(part) and content.tell() > limits.TABLE_BYTES:
                    raise binary.too_large()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise RVMValueError(f"Its gzip data is damaged or cut short: {error}.") from error
    except OSError as error:
        raise RVMOSError(f"Cannot read {path}: {error.strerror or error}.") from error
    return content.getvalue()


def _parsed(content: bytes, options: Options) -> pd.DataFrame:
    if content.startswith(b"PAR1"):
        return binary.parquet(content)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise RVMValueError("It is an old or encrypted workbook. Save it as plain xlsx or CSV.")
    if content.startswith(b"PK\x03\x04"):
        return typed(laid_out(binary.workbook(content, options.sheet), options.header), options)
    decoded = text.decoded(content, options.encoding)
    if arff.is_arff(decoded):
        return arff.read(decoded, options)
    sep, lines = text.split(decoded, options.sep)
    return typed(laid_out(lines, options.header), options, sep)
