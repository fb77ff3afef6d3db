"""Finding the table among a file's lines: its header, its rows, and what is neither."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..._support.errors import RVMValueError, warn
from ..._support.wording import counted, listed

_SEARCHED = 60
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


class Line(NamedTuple):
    number: int
    cells: list[str]


@dataclass(frozen=True)
class Cells:
    """A table of text, column by column, with each row's line in the file."""

    names: Sequence[str]
    columns: Sequence[Sequence[str]]
    lines: Sequence[int]

    @classmethod
    def of(cls, names: Sequence[str], rows: Sequence[Line]) -> "Cells":
        if not rows:
            raise RVMValueError("It has column names but no rows.")
        for row in rows:
            if len(row.cells) < len(names) or any(row.cells[len(names) :]):
                raise RVMValueError(
                    f"Line {row.number} has {counted(len(row.cells), 'cell')}, but there are "
                    f"{counted(len(names), 'column name')}. Look for a missing cell, or a "
                    "separator inside a cell that has no quotes; or pass read_table its "
                    "sep= and header=."
                )
        columns = list(zip(*(row.cells[: len(names)] for row in rows), strict=True))
        used = [j for j, name in enumerate(names) if name or any(columns[j])]
        named = [names[j] or f"Unnamed: {j}" for j in used]
        if repeated := [name for name, times in Counter(named).items() if times > 1]:
            raise RVMValueError(
                f"More than one column is named {listed(repeated)}. Rename them."
            )
        return cls(named, [columns[j] for j in used], [row.number for row in rows])


def laid_out(lines: list[Line], header: int | None) -> Cells:
    """`header` is the number of the line of names, if the user gave it."""
    if not lines:
        raise RVMValueError("It is empty.")
    at = _header(lines) if header is None else _numbered(lines, header)
    names = list(lines[at].cells)
    rows = [line for line in lines[at + 1 :] if line.cells != names]
    while not names[-1] and all(len(row.cells) < len(names) for row in rows):
        names.pop()
    # R's write.table gives the rows' names no heading.
    if rows and all(
        len(row.cells) == len(names) + 1 and row.cells[0] == str(n) and row.cells[-1]
        for n, row in enumerate(rows, 1)
    ):
        names.insert(0, "")
    while len(rows) > 1 and _is_footer(rows, len(names)):
        last = rows.pop()
        warn(
            f"Left out line {last.number}, which looks like a note or a total and not a row: "
            f"{listed(filter(None, last.cells), 3)}."
        )
    return Cells.of(names, rows)


def _numbered(lines: list[Line], header: int) -> int:
    numbers = [line.number for line in lines]
    if header not in numbers:
        raise RVMValueError(f"Line {header}, given as header=, is blank or past the end.")
    return numbers.index(header)


def _header(lines: list[Line]) -> int:
    """The first line that has about as many cells as the table has columns."""
    filled = [sum(map(bool, line.cells)) for line in lines[:_SEARCHED]]
    width = max(
        n
        for n, times in Counter(filled).items()
        if times > 1 or len(set(filled)) == len(filled)
    )
    for at, line in enumerate(lines[:_SEARCHED]):
        # A table's first column often has no name.
        is_comment = line.cells[0].startswith(("# ", "//")) and filled[at] != width
        if not is_comment and filled[at] + (not line.cells[0] and filled[at] > 1) >= width:
            break
    numbers = [cell for cell in lines[at].cells if _NUMBER.fullmatch(cell)]
    below = (cell for line in lines[at + 1 : at + 4] for cell in line.cells)
    has_names = not numbers or _are_names(numbers) or not any(map(_NUMBER.fullmatch, below))
    if has_names and not (at and _is_like_a_row(lines[at], lines[at + 1 : _SEARCHED])):
        return at
    # The line above is then a header that leaves some columns unnamed.
    if (
        at
        and 2 * filled[at - 1] > width
        and not any(map(_NUMBER.fullmatch, lines[at - 1].cells))
    ):
        return at - 1
    raise RVMValueError(
        f"Line {lines[at].number} should hold the column names, but looks like a row: "
        f"{listed(lines[at].cells, 4)}. Add a line of names, or pass read_table its header=."
    )


def _are_names(numbers: list[str]) -> bool:
    """Whole numbers that count up, as positions and years do."""
    if not all(map(str.isdecimal, numbers)):
        return False
    values = [int(number[:18]) for number in numbers]
    return len(values) > 2 and values == list(range(values[0], values[0] + len(values)))


def _is_like_a_row(line: Line, below: list[Line]) -> bool:
    """Whether most of its cells come again in their own columns."""
    others = [row.cells for row in below if row.cells != line.cells]
    again = [
        any(cells[j : j + 1] == [cell] for cells in others) for j, cell in enumerate(line.cells)
    ]
    return 2 * sum(again) > len(again)


def _is_footer(rows: list[Line], width: int) -> bool:
    cells = [cell for cell in rows[-1].cells if cell]
    at = rows[-1].cells.index(cells[0])
    if _NUMBER.fullmatch(cells[0]) or any(
        row.cells[at : at + 1] == cells[:1] for row in rows[:-1]
    ):
        return False
    return bool(_TOTAL.fullmatch(cells[0])) or (
        width > 1 and len(cells) == 1 and " " in cells[0]
    )
