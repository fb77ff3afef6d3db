"""Notes and totals below a table. Each is left out with a warning."""

import re

import numpy as np
import pandas as pd

from ..._support.errors import warn
from ..._support.missing_tokens import MISSING
from ..._support.wording import listed
from .grid import Grid, Row, is_word

#: The last rows that are searched for notes; and the fewest rows whose sum is no coincidence.
_MOST_NOTES, _FEWEST_SUMMED = 30, 4
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)
_KEEP = "If it belongs to the table, pass read_table footer=0."


def end_of_rows(grid: Grid, start: int, numeric: list[int], footer: int | None) -> int:
    """Where the rows from `start` stop. `numeric` are the columns that hold numbers."""
    if footer is not None:
        return max(len(grid) - footer, start)
    first = max(start + 1, len(grid) - _MOST_NOTES)
    tail, end = dict(enumerate(grid.rows(first, len(grid)), first)), len(grid)
    breaks = [k for k in tail if not any(tail[k]) or grid.lines[k] > grid.lines[k - 1] + 1]
    for k, row in reversed(tail.items()):
        is_apart = len(row) < len(grid.columns) or any(at <= k for at in breaks)
        if any(row) and not _is_note(grid, start, row, numeric, is_apart=is_apart):
            break
        end = k if any(row) or end < len(grid) else end
    if notes := [k for k in range(end, len(grid)) if any(tail[k])]:
        after = f" and the {len(notes) - 1} after it" if len(notes) > 1 else ""
        warn(
            f"Left out line {grid.lines[notes[0]]}{after}, as a note or a total and not a row: "
            f"{listed(filter(None, tail[notes[0]]), 3)}. {_KEEP}"
        )
    return end


def _is_note(grid: Grid, start: int, row: Row, numeric: list[int], *, is_apart: bool) -> bool:
    """Whether a row looks like a note, and no other row starts as it does."""
    if not _looks_like_a_note(row, len(grid.columns), numeric, is_apart=is_apart):
        return False
    first = next(j for j, cell in enumerate(row) if cell)
    return len(grid.where(row[: first + 1], start)) == 1


def _looks_like_a_note(row: Row, width: int, numeric: list[int], *, is_apart: bool) -> bool:
    """Whether a row starts with a word, and is a total or has no number."""
    label, filled = next(filter(None, row)), sum(map(bool, row))
    written = [row[j] for j in numeric if j < len(row) and row[j].casefold() not in MISSING]
    is_prose = " " in label and filled == 1 < width
    is_misplaced = bool(written) and 2 * filled <= width
    is_text = all(map(is_word, written)) and (
        is_prose or is_misplaced or (is_apart and bool(numeric))
    )
    return is_word(label) and (is_text or bool(_TOTAL.fullmatch(label)))


def without_unlabelled_total(table: pd.DataFrame, line: int) -> pd.DataFrame:
    """Drop a last row that has no text, and holds the sums of the rows above."""
    last = table.iloc[-1:].dropna(axis=1)
    if len(table) <= _FEWEST_SUMMED or table.shape[1] < 2 or last.empty:
        return table
    for name, totals in last.items():
        if totals.dtype.kind not in "if":
            return table
        above, total = np.nan_to_num(table[name].to_numpy(float)[:-1]), float(totals.iloc[0])
        with np.errstate(all="ignore"):
            if not np.isclose(above.sum(), total, 1e-9, 0) or np.count_nonzero(above) < 2:
                return table
    warn(f"Left out line {line}, which holds the totals of the rows above it. {_KEEP}")
    return table.iloc[:-1]
