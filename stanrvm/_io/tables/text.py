"""From bytes to a grid of cells. Arrow parses them; the csv module sees only a few lines."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from ..._support.arrays import row_chunks
from ..._support.errors import RVMValueError
from .grid import Grid
from .options import Options

#: Without a list of encodings, Western text is often taken for another's.
_UNICODE, _WESTERN = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"], "cp1252"
#: On a tie the earlier wins, since a comma may be a decimal mark.
_SEPARATORS = "\t;|,"
#: The records and the bytes that are sampled, and the bytes that Arrow parses at a time.
_SAMPLE, _START, _BLOCK = 200, 1 << 20, 1 << 22
_R_MISSING = ["", "NA"]
_QUOTED = rb'"(?:[^"]++|"")*+"'


def as_utf8(content: bytes, encoding: str | None, usual: str | None) -> bytes:
    """Convert bytes to UTF-8 from the named encoding, or else from Unicode or the `usual` one,
    by default Western.
    """
    # A file that is not Unicode is in the usual encoding, however odd its text looks there.
    choice: dict[str, Any] = {"cp_isolation": ["utf_8", "utf_16", usual], "threshold": 1}
    choice = choice if usual else {"cp_isolation": [*_UNICODE, _WESTERN]}
    try:
        if encoding:
            content = content.decode(encoding).encode()
        elif match := from_bytes(content, **choice).best():
            content = content if match.encoding == "utf_8" else str(match).encode()
        else:
            raise UnicodeError
    except LookupError:
        raise RVMValueError(f"There is no encoding named {encoding!r}.") from None
    except UnicodeError as error:
        raise RVMValueError(
            f"It is not {encoding or 'UTF-8 or Western Windows text'}. Pass read_table its "
            "encoding=, such as 'cp1251' or 'shift_jis', or save it as UTF-8."
        ) from error
    return _without_marks(content)


def _without_marks(content: bytes) -> bytes:
    """UTF-8 less its byte-order marks, and any mark of the file's end."""
    content = content.rstrip(b"\x1a\0")
    content = content.replace(BOM_UTF8, b"") if BOM_UTF8[0] in content else content
    if b"\0" in content:
        raise RVMValueError("It is not text, nor any other form of table that can be read.")
    return content


def split(content: bytes, options: Options) -> tuple[str, Grid]:
    """The separator and the cells. A blank line is no row, unless there is only one column."""
    sep, usual = options.sep, options.known.how_read.get("sep")
    if declared := re.match(rb'"?sep=([!-~\t ])"?[ \t]*(?=[\r\n])', content):
        sep, content = sep or declared[1].decode(), content[declared.end() :]
    found = sep = sep or _separator(_start(content), usual)
    if sep == " " or not sep.isascii():
        between = rb"[ \t]+" if sep == " " else re.escape(sep.encode())
        content = re.sub(rb"(?<![^\r\n])[ \t]+|[ \t]++(?![^\r\n])", b"", content)
        content, sep = (
            re.sub(rb"(%b)|%b" % (_QUOTED, between), lambda m: m[1] or b"\x1f", content),
            "\x1f",
        )
    content = _well_quoted(content, sep)
    sample = [cells for _, cells in islice(_records(_start(content), sep), _SAMPLE) if cells]
    if not sample:
        raise RVMValueError("It is empty.")
    width = max(Counter(map(len, sample)).items(), key=lambda pair: pair[::-1])[0]
    missing = _R_MISSING if _is_from_r(content, sep, options) else [""]
    return found, _parsed(content, sep, width, missing)


def _is_from_r(content: bytes, sep: str, options: Options) -> bool:
    """R quotes all text, and leaves a missing value as a bare NA."""
    names = rb"%b(%b%b)*[\r\n]" % (_QUOTED, re.escape(sep).encode(), _QUOTED)
    return options.missing is None and bool(re.match(names, content))


def _line_feeds(content: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    codes = np.frombuffer(content, np.uint8)
    return sum(int(np.count_nonzero(codes[at] == 10)) for at in row_chunks(len(codes), 1))


def _start(content: bytes) -> str:
    return content[:_START].decode(errors="ignore")


def _records(text: str, sep: str) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line, and its cells."""
    reader, line = csv.reader(io.StringIO(text, newline=""), delimiter=sep), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise RVMValueError(f"Line {line} cannot be read: {error}.") from error


def _well_quoted(content: bytes, sep: str) -> bytes:
    """The text with no padding round its quotes.

    Arrow would take an open quote to the file's end.
    """
    if _has_regular_quotes(content, sep):
        return content
    edge, padding = re.escape(sep).encode() + rb"\r\n", b" " if sep == "\t" else rb" \t"
    whole = rb"(?<![^%b])%b(?![^%b])" % (edge, _QUOTED, edge)

    def fault(inner: bytes) -> int:
        """Where the first quote is that neither wraps a cell nor lies `inner` to one."""
        return re.match(rb'(?:[^"]++|%b|%b")*+' % (whole, inner), content).end()  # type: ignore[union-attr]

    if fault(rb"(?<=[^%b%b])" % (edge, padding)) < len(content):
        padded = rb"(?<![^%b])[%b]*+(%b)[%b]*+" % (edge, padding, _QUOTED, padding)
        content = re.sub(padded, rb"\1", content)
        if (at := fault(rb"(?<=[^%b])" % edge)) < len(content):
            line = len(content[: at + 1].splitlines())
            raise RVMValueError(
                f"Line {line} has a quote that is not closed, or is not doubled."
            )
    return content


def _has_regular_quotes(content: bytes, sep: str) -> bool:
    """Whether every quote opens a cell, closes one, or is doubled inside one."""
    if b'"' not in content:
        return True
    codes = np.frombuffer(content, np.uint8)
    quotes = np.concatenate(
        [at.start + np.flatnonzero(codes[at] == ord('"')) for at in row_chunks(len(codes), 1)]
    )
    may_adjoin = np.isin(np.arange(256), list(f'{sep}"\r\n'.encode()))
    # At either end of the file, clipping makes a quote its own neighbour.
    neighbours = (codes.take(at, mode="clip") for at in (quotes[::2] - 1, quotes[1::2] + 1))
    return len(quotes) % 2 == 0 and all(may_adjoin[neighbour].all() for neighbour in neighbours)


def _parsed(content: bytes, sep: str, width: int, missing: list[str]) -> Grid:
    content = content if width > 1 else content.rstrip()
    content = content if content.endswith((b"\r", b"\n")) else content + b"\n"
    names, ragged = list(map(str, range(width))), dict[int, str]()

    def keep(row: Any) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    def parse(handler: Any) -> Any:
        """Arrow numbers the rows for a handler only if it works on one thread."""
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                use_threads=not handler, block_size=_BLOCK, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=sep,
                newlines_in_values=b'"' in content,
                ignore_empty_lines=width > 1,
                invalid_row_handler=handler,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=missing,
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )

    try:
        try:
            table = parse(None)
        except pa.ArrowInvalid:
            table = parse(keep)
    except pa.ArrowInvalid as error:
        raise RVMValueError(f"It is not a table: {str(error)[:200]}") from error
    lines = np.arange(1, 1 + len(table) + len(ragged))
    if _line_feeds(content) != len(lines):
        records = _records(content.decode(), sep)
        lines = np.array([line for line, cells in records if cells or width == 1])
    if not ragged:
        return Grid(table.columns, lines)
    cells = {k: next(_records(text, sep))[1] for k, text in ragged.items()}
    return _merged(table.columns, lines, cells)


def _merged(columns: list[Any], lines: Any, ragged: dict[int, list[str]]) -> Grid:
    """The table with the rows that Arrow set aside in their places, but for those of spaces
    alone.
    """
    is_ragged = np.isin(np.arange(len(lines)), list(ragged))
    order = np.argsort(np.argsort(is_ragged, kind="stable"))
    blank = [k for k, cells in ragged.items() if len(cells) == 1 and not cells[0].strip()]
    kept = np.delete(np.arange(len(lines)), blank)
    for j, column in enumerate(columns):
        more = pa.array([cells[j] if j < len(cells) else "" for cells in ragged.values()])
        columns[j] = pa.chunked_array([*column.chunks, more]).take(order[kept])
    places = np.flatnonzero(is_ragged[kept])
    return Grid(columns, lines[kept], {int(k): ragged[kept[k]] for k in places})


def _separator(start: str, usual: str | None) -> str:
    """The one that cuts most of the first lines into the same number of cells."""

    def agreement(sep: str) -> int:
        reader = csv.reader(
            io.StringIO(start, newline=""), delimiter=sep, skipinitialspace=True
        )
        try:
            rows = (
                cells[: -1 if cells[-1] == "" == sep.strip(" ") else None]
                for cells in reader
                if cells
            )
            widths = Counter(map(len, islice(rows, _SAMPLE)))
        except csv.Error:
            return 0
        best = max((n for width, n in widths.items() if width > 1), default=0)
        # With one column, a decimal comma or a time's space would cut every line but the
        # header.
        alone = (
            widths[1] == 1
            and sep in ", "
            and best == widths[2]
            and sep not in start.split(None, 1)[0]
        )
        return 0 if (alone and _is_one_column(start, sep)) or 2 * best < widths[1] else best

    best = max((usual or "").strip(" ") + _SEPARATORS, key=agreement)
    return best if agreement(best) else " " if agreement(" ") > 1 else "\t"


def _is_one_column(text: str, sep: str) -> bool:
    first, *rest = text.strip().splitlines()[:3]
    number_or_time = r"[-+\d,]+|\d+[-/.]\d+[-/.]\d+ \d+:[-+:.\dZ]+"
    return sep not in first and all(re.fullmatch(number_or_time, line.strip()) for line in rest)
