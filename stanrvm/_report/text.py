"""Sections as plain text, at most 88 columns wide."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from .._support.wording import printable
from .sections import Facts, Grid, Section

#: It fits a terminal and a notebook's cell.
WIDTH = 88
#: A column is not wrapped to less than the first, and a longer word than the second is broken.
_NARROWEST, _LONGEST_WORD = 14, 26
_INTERVAL = re.compile(r"[-+.,e\d]{1,14} \[[-+.,e\d]{1,14}, [-+.,e\d]{1,14}\]")
_GAP = "  "
_FILLER = "\0"


def render(sections: Iterable[Section]) -> str:
    parts = (_facts(b) if isinstance(b, Facts) else _grid(b) for b in sections)
    return "\n\n".join("\n".join(line.rstrip() for line in part) for part in parts)


def _padded(text: str) -> str:
    """Add a filler after each double-width character, so that len() counts columns."""
    wide = ("W", "F")
    return "".join(c + _FILLER if unicodedata.east_asian_width(c) in wide else c for c in text)


def _width(text: str) -> int:
    return len(_padded(text))


def _wrap(text: str, first: str = "") -> list[str]:
    # One column is kept spare for a wide character that is split from its filler.
    padded = _padded(printable(text))
    lines = textwrap.wrap(
        padded,
        WIDTH - (_FILLER in padded),
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_on_hyphens=False,
    )
    return [line.replace(_FILLER, "") for line in lines]


def _facts(facts: Facts) -> list[str]:
    indent = max(len(name) for name, _ in facts.items) + 2
    lines = _wrap(facts.title)
    for name, statement in facts.items:
        lines += _wrap(statement, f"{name}:".ljust(indent))
    return lines


def _lines(text: str, width: int) -> list[str]:
    """A cell, on as many lines as it needs."""
    padded = _padded(printable(text))
    if len(padded) <= width:
        return [padded.replace(_FILLER, "")]
    lines = textwrap.wrap(padded, width - (_FILLER in padded), break_on_hyphens=False)
    return [line.replace(_FILLER, "") for line in lines]


def _widths(grid: Grid) -> list[int]:
    """The widest columns are narrowed until the table fits, if it can be made to."""
    columns = list(zip(*grid.header, *grid.rows, strict=True))
    widths = [max(_width(printable(cell)) for cell in column) for column in columns]
    words = (
        [cell] if _INTERVAL.fullmatch(cell) else printable(cell).split()
        for column in columns
        for cell in column
    )
    longest = [max(map(_width, line), default=0) for line in words]
    rows = len(columns[0])
    least = [
        min(max(_NARROWEST, *longest[j * rows : (j + 1) * rows]), _LONGEST_WORD)
        for j in range(len(columns))
    ]
    while sum(widths) + len(_GAP) * len(widths) > WIDTH:
        spare = [j for j, width in enumerate(widths) if width > least[j]]
        if not spare and sum(widths[: grid.naming]) + len(_GAP) * grid.naming > WIDTH:
            # Every panel has these columns, so their longest words are broken.
            spare = [j for j in range(grid.naming) if widths[j] > _NARROWEST]
        if not spare:
            break
        widths[max(spare, key=widths.__getitem__)] -= 1
    return widths


def _grid(grid: Grid) -> list[str]:
    """Columns that do not fit go into further panels, each with the row names."""
    lines, widths = _wrap(grid.title), _widths(grid)
    for turn, panel in enumerate(_panels(widths, grid.naming)):
        lines += [""] if turn else []
        shown = [*range(grid.naming), *panel]
        for row in (*grid.header, *grid.rows):
            cells = (_lines(row[j], widths[j]) for j in shown)
            for texts in zip_longest(*cells, fillvalue=""):
                parts = (
                    _aligned(text, widths[j], is_left=j < grid.naming)
                    for j, text in zip(shown, texts, strict=True)
                )
                lines.append(_GAP + _GAP.join(parts))
    for paragraph in grid.notes:
        lines += _wrap(paragraph, _GAP)
    return lines


def _aligned(text: str, width: int, *, is_left: bool) -> str:
    pad = " " * (width - _width(text))
    return text + pad if is_left else pad + text


def _panels(widths: Sequence[int], naming: int) -> list[list[int]]:
    panels: list[list[int]] = [[]]
    for column in range(naming, len(widths)):
        used = sum(widths[j] + len(_GAP) for j in (*range(naming), *panels[-1], column))
        if used > WIDTH and panels[-1]:
            panels.append([])
        panels[-1].append(column)
    return panels
