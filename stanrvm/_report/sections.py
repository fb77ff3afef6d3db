"""The parts that a report is made of, independent of how they are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Facts:
    """A title, then named statements."""

    title: str
    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Grid:
    """A titled table of text. Its first `naming` columns name the rows."""

    title: str
    header: Sequence[Sequence[str]]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    naming: int = 1


Section = Facts | Grid
#: Numbers between these are written out.
_SMALLEST, _LARGEST = 1e-6, 1e10
#: The most digits that are added to tell an interval's ends apart.
_MOST_ADDED = 8


def number(value: float, digits: int = 3) -> str:
    """Fixed decimals, with more for a small value and none for a large one."""
    if np.isnan(value):
        return "-"
    size = abs(value)
    is_plain = size == 0 or (10.0 ** (1 - digits) <= size < 1e3 or (not digits and size < 1e3))
    return f"{value:.{digits}f}" if is_plain else f"{value:{_form(size)}}"


def amount(value: float) -> str:
    """A count of rows, which case weights can make fractional."""
    return f"{value:,.0f}" if float(value).is_integer() else f"{value:,.2f}"


def _form(size: float, more: int = 0) -> str:
    """Three decimals, but from two to four significant digits where that is too few or many.

    Only a value that nobody would write out gets an exponent.
    """
    if size and not _SMALLEST <= size < _LARGEST:
        return f".{2 + more}e"
    leading = int(np.floor(np.log10(size))) if size else 0
    decimals = (
        1 - leading if leading < -2 else min(max(3 - leading, 0), 3) if leading > 1 else 3
    )
    return f"{',' * (leading > 3)}.{decimals + more}f"


def metric(value: float) -> str:
    return "undefined" if np.isnan(value) else f"{value:{_form(abs(value))}}"


def telling_apart(lower: float, upper: float) -> str:
    """The shortest format in which an interval's ends differ, if they do."""
    forms = [_form(max(abs(lower), abs(upper)), more) for more in range(_MOST_ADDED + 1)]
    return next((form for form in forms if f"{lower:z{form}}" != f"{upper:z{form}}"), forms[0])


def with_interval(value: float, lower: float, upper: float) -> str:
    if np.isnan(value):
        return "undefined"
    form = telling_apart(lower, upper)
    return f"{value:{form}} [{lower:{form}}, {upper:{form}}]"


def percent(prob: float) -> str:
    return f"{100 * prob:.6g}%"


def without_blank_columns(grid: Grid) -> Grid:
    kept = [j for j, column in enumerate(zip(*grid.rows, strict=True)) if any(column)]
    header, rows = (
        [[row[j] for j in kept] for row in lines] for lines in (grid.header, grid.rows)
    )
    return Grid(grid.title, header, rows, grid.notes, sum(j < grid.naming for j in kept))


def cell(value: object) -> str:
    """A value from the user's table."""
    if pd.isna(value) is True:
        return "missing"
    if isinstance(value, float) and 1e4 <= abs(value) < 1e10:
        return f"{value:.0f}"
    return f"{value:.4g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")
