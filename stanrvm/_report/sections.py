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


def number(value: float, digits: int = 3) -> str:
    """Fixed decimals where they show the value, otherwise an exponent."""
    if np.isnan(value):
        return "-"
    if value == 0 or 10.0**-digits <= abs(value) < 1e5:
        return f"{value:.{digits}f}"
    return f"{value:.1e}"


def amount(value: float) -> str:
    """A count of rows, which case weights can make fractional."""
    return f"{value:,.0f}" if float(value).is_integer() else f"{value:,.2f}"


def _form(size: float) -> str:
    return ".3f" if size == 0 or 1e-3 <= size < 100 else ".4g" if 100 <= size < 1e4 else ".2e"


def metric(value: float) -> str:
    return "undefined" if np.isnan(value) else f"{value:{_form(abs(value))}}"


def with_interval(value: float, lower: float, upper: float) -> str:
    if np.isnan(value):
        return "undefined"
    form = _form(max(abs(lower), abs(upper)))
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
