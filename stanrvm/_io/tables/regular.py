"""A short cut for a large file that is a regular table in UTF-8: one row to each line.

Its blocks are parsed side by side, so neither its bytes nor its numbers' text are held whole.
The result is the one that `text` and `layout` would give, and any other file is left to them.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..._support import limits
from ..._support.errors import RVMValueError
from ..._support.parallel import on_threads
from . import text
from .cells import gaps_among_numbers, has_decimal_points
from .grid import Body, Grid, Row, is_word
from .layout import Layout, laid_out
from .notes import looks_like_a_note
from .options import Options


class _IrregularError(Exception):
    """The file needs the whole reader."""


def _require(condition: object) -> None:
    if not condition:
        raise _IrregularError


@dataclass(frozen=True)
class _Format:
    """What the file's start shows of the rest."""

    sep: str
    layout: Layout
    #: Each column's cell in the first line, and its Arrow type.
    first: Row
    types: dict[str, Any]
    gaps: list[str]
    is_from_r: bool

    @classmethod
    def of(cls, start: bytes, options: Options) -> "_Format":
        start.decode()  # Arrow checks the UTF-8 of every other line.
        sep, grid = text.split(start, options)
        _require(sep in text.SEPARATORS and len(grid.columns) > 1 and not grid.ragged)
        first = grid.rows(0, 1)[0]
        _require(grid.lines[0] == 1 and not len(grid.where(first, 1)))
        layout = laid_out(grid, replace(options, footer=0))
        _require(layout.rows[0] == int(layout.has_header) and len(layout.columns) == len(first))
        # A word above numbers makes sure that a repeat of the header cannot pass for a row.
        types = {
            name: pa.float64()
            if (is_word(first[j]) or not layout.has_header)
            and has_decimal_points(name, layout.of(grid.columns[j]), options)
            else pa.string()
            for name, j in layout.columns.items()
        }
        is_from_r = text.is_from_r(start, sep, options)
        gaps = text.R_GAPS if is_from_r else gaps_among_numbers(options)
        return cls(sep, layout, first, types, gaps, is_from_r)

    def parsed(self, block: bytes, skipped: int) -> Any:
        """An Arrow table of the block's lines, after the first `skipped`."""
        _require(text.has_regular_quotes(block, self.sep))
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=len(block) + 1,
                column_names=list(self.types),
                skip_rows=skipped,
            ),
            pyarrow.csv.ParseOptions(delimiter=self.sep),
            pyarrow.csv.ConvertOptions(
                column_types=self.types,
                null_values=self.gaps,
                strings_can_be_null=self.is_from_r,
                quoted_strings_can_be_null=False,
            ),
        )
        _require(skipped + len(table) == text.line_feeds(block) + (not block.endswith(b"\n")))
        return table


def read(path: Path, options: Options) -> Body | None:
    if options.encoding or options.footer is not None:
        return None
    try:
        size = path.stat().st_size
        return _body(path, size, options) if text.BLOCK < size <= limits.TABLE_BYTES else None
    except (_IrregularError, RVMValueError, UnicodeError, pa.ArrowInvalid, OSError):
        return None


def _body(path: Path, size: int, options: Options) -> Body:
    with path.open("rb") as file:
        start = file.read(text.START) + file.readline(text.BLOCK)
        form, edges = _Format.of(text.without_marks(start), options), [0]
        while edges[-1] < size:
            file.seek(edges[-1] + text.BLOCK)
            file.readline()
            edges.append(min(file.tell(), size))
    skipped, last = int(form.layout.has_header), len(edges) - 2

    def parse(k: int) -> Any:
        with path.open("rb") as file:
            file.seek(edges[k])
            block = text.without_marks(file.read(edges[k + 1] - edges[k]))
        if k == last:
            block = block.rstrip(b"\r\n")
            _require(not _could_end_in_a_note(block, form))
        return form.parsed(block, skipped if k == 0 else 0)

    table = pa.concat_tables(on_threads(parse, last + 1))
    lines = np.arange(skipped + 1, skipped + 1 + len(table))
    if skipped and pa.float64() not in form.types.values():
        _require(not len(Grid(table.columns, lines).where(form.first, 0)))
    columns = dict(zip(form.types, table.columns, strict=True))
    return Body(columns, lines, form.sep, form.layout.has_header)


def _could_end_in_a_note(block: bytes, form: _Format) -> bool:
    as_text = replace(form, types=dict.fromkeys(form.types, pa.string()))
    last = as_text.parsed(block[block.rfind(b"\n") + 1 :] + b"\n", 0)
    row = Grid(last.columns, np.arange(len(last))).rows(len(last) - 1, len(last))[0]
    return not any(row) or looks_like_a_note(row, len(row), form.layout.numeric, is_apart=True)
