"""Finding the table in a grid: its header, its rows, and what is neither."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._support.arrays import Array
from ..._support.errors import RVMValueError, warn
from ..._support.missing_tokens import MISSING
from ..._support.wording import counted, listed
from .formula_injection import unguarded
from .grid import NUMBER, Grid, Row, is_word
from .notes import end_of_rows
from .options import Options

#: Rows that are searched for the header.
_SEARCHED = 60


@dataclass(frozen=True)
class TableRegion:
    """The grid's columns by name, and the rows that hold data."""

    columns: dict[str, int]
    rows: Array
    has_header: bool

    def of(self, column: Any) -> Any:
        """An Arrow column's cells in those rows."""
        is_run = self.rows[-1] - self.rows[0] == len(self.rows) - 1
        return column.slice(self.rows[0], len(self.rows)) if is_run else column.take(self.rows)


def find_table(grid: Grid, options: Options) -> TableRegion:
    head = {k: row for k, row in enumerate(grid.rows(0, _SEARCHED)) if any(row)}
    if not head and not options.header:
        raise RVMValueError("It is empty.")
    at = _header_row(grid, head, options)
    start, width = 0 if at is None else at + 1, len(grid.columns)
    body = grid.rows(start, start + _SEARCHED)
    if not body:
        raise RVMValueError("It has column names but no rows.")
    names = _names(grid, at, body)
    numeric = [j for j in range(width) if _is_numeric([row[j : j + 1] for row in body])]
    if at is not None and options.header is None and options.missing is None:
        _refuse_second_header(body, numeric, grid.lines[start])
    rows = np.arange(start, end_of_rows(grid, start, numeric, options.footer))
    if at is not None and len(again := grid.where(grid.rows(at, start)[0], start)):
        rows = rows[~np.isin(rows, again)]
        if not numeric:
            warn(
                f"Left out line {grid.lines[again[0]]}, and any other that repeats the header."
            )
    if not len(rows):
        raise RVMValueError("It has column names but no rows.")
    _refuse_ragged(grid, rows, names)
    return TableRegion(_named_columns(grid, names, rows), rows, at is not None)


def _header_row(grid: Grid, head: dict[int, Row], options: Options) -> int | None:
    if options.header == 0:
        return None
    if options.header is not None:
        if options.header not in grid.lines:
            raise RVMValueError(
                f"Line {options.header}, given as header=, is blank or past the end."
            )
        return int(np.searchsorted(grid.lines, options.header))
    if needed := set(options.known.names):
        for at, row in head.items():
            if needed <= set(map(unguarded, row)):
                return at
    if options.known.how_read.get("header") is False:
        return None
    return [*head][_header([*head.values()], grid.lines[[*head]])]


def _header(rows: list[Row], lines: Array) -> int:
    """The first row that has about as many cells as the table has columns."""
    filled = [sum(map(bool, row)) for row in rows]
    is_varied = len(set(filled)) == len(filled)
    width = max(n for n, times in Counter(filled).items() if times > 1 or is_varied)
    for at, row in enumerate(rows):
        # A table's first column often has no name.
        is_comment = row[0].startswith(("# ", "//")) and filled[at] != width
        is_short = filled[at] > 1 and (not row[0] or _has_row_names(row, rows[at + 1 :]))
        if not is_comment and filled[at] + is_short >= width:
            break
    row, below = rows[at], rows[at + 1 :]
    numbers = [cell for cell in row if NUMBER.fullmatch(cell)]
    heads_numbers = any(NUMBER.fullmatch(cell) for line in below[:3] for cell in line)
    is_row = (numbers and heads_numbers and not _are_names(numbers)) or _is_like_a_row(
        row, below
    )
    # The row above may be a header that leaves some columns unnamed.
    could_be = (
        at and 2 * filled[at - 1] > width and not any(map(NUMBER.fullmatch, rows[at - 1]))
    )
    if could_be and (is_row or (not heads_numbers and len(rows[at - 1]) == len(row))):
        return at - 1
    if is_row:
        raise RVMValueError(
            f"Line {lines[at]} should hold the column names, but looks like a row: "
            f"{listed(row, 4)}. If the file has no names, pass read_table header=False. "
            f"Otherwise give their line, as in header={lines[at]}."
        )
    return at


def _has_row_names(header: Row, below: list[Row]) -> bool:
    """R's write.table gives them no heading."""
    is_longer = all(len(row) == len(header) + 1 for row in below) and any(r[-1] for r in below)
    return is_longer and len({row[0] for row in below}) == len(below)


def _are_names(numbers: list[str]) -> bool:
    """Whole numbers that count up, as positions and years do."""
    if not all(map(str.isdecimal, numbers)):
        return False
    values = [int(number[:18]) for number in numbers]
    return len(values) > 2 and values == list(range(values[0], values[0] + len(values)))


def _is_like_a_row(row: Row, below: list[Row]) -> bool:
    """Whether most of its cells come again in their own columns."""
    others = [line for line in below if line != row]
    again = [
        any(other[j : j + 1] == [cell] for other in others)
        for j, cell in enumerate(row)
        if cell
    ]
    return 2 * sum(again) > len(again)


def _is_numeric(cells: list[Row]) -> bool:
    present = [cell[0] for cell in cells if cell and cell[0].casefold() not in MISSING]
    return 2 * sum(map(is_word, present)) < len(present)


def _names(grid: Grid, at: int | None, body: list[Row]) -> Row:
    if at is None:
        return [f"V{j + 1}" for j in range(len(grid.columns))]
    names = list(map(unguarded, grid.rows(at, at + 1)[0]))
    while names and not names[-1] and len(names) > len(grid.columns):
        names.pop()
    return ["", *names] if _has_row_names(names, body) else names


def _refuse_second_header(body: list[Row], numeric: list[int], line: int) -> None:
    def words(row: Row) -> Row:
        return [row[j] for j in numeric if j < len(row) and is_word(row[j])]

    first, is_alone = words(body[0]), not any(map(words, body[1:4]))
    has_number = any(NUMBER.fullmatch(body[0][j]) for j in numeric if j < len(body[0]))
    if len(body) > 3 and is_alone and first and not has_number:
        raise RVMValueError(
            f"Line {line} has words above numbers, as a second header or a row of units does. "
            f"If it holds the names, pass read_table header={line}. To read its words as "
            "missing values, "
            f"pass missing={sorted(set(first))}."
        )


def _refuse_ragged(grid: Grid, rows: Array, names: Row) -> None:
    odd = {
        k: cells
        for k, cells in grid.ragged.items()
        if k in rows[np.searchsorted(rows, k) :][:1]
    }
    if len(names) > len(grid.columns):
        odd = {
            int(k): grid.rows(k, k + 1)[0] for k in rows[~np.isin(rows, list(odd))][:1]
        } or odd
    for j in range(len(names), len(grid.columns)):
        filled = rows[~np.isin(rows, _empty_rows(grid, j))]
        odd |= {int(k): grid.rows(k, k + 1)[0] for k in filled[:1]}
    for k, cells in sorted(odd.items()):
        is_lacking = len(cells) < len(names) or len(names) > len(grid.columns)
        if any(map(str.strip, cells)) and (
            is_lacking or any(map(str.strip, cells[len(names) :]))
        ):
            raise RVMValueError(
                f"Line {grid.lines[k]} has {counted(len(cells), 'cell')}, but there are "
                f"{counted(len(names), 'column name')}. Look for a missing cell, or a "
                "separator inside a cell that has no quotes; or pass read_table its sep=, "
                "header= or footer=."
            )


def _empty_rows(grid: Grid, column: int) -> Array:
    return Grid([grid.columns[column]], grid.lines).where([""], 0)


def _named_columns(grid: Grid, names: Row, rows: Array) -> dict[str, int]:
    """The columns, less any that has neither a name nor a value."""
    used = [
        (name or f"Unnamed: {j}", j)
        for j, name in enumerate(names[: len(grid.columns)])
        if name or not np.isin(rows, _empty_rows(grid, j)).all()
    ]
    if repeated := [name for name, times in Counter(n for n, _ in used).items() if times > 1]:
        raise RVMValueError(f"More than one column is named {listed(repeated)}. Rename them.")
    return dict(used)
