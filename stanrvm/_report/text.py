"""Sections as plain text, at most 88 columns wide."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

from .._support.wording import printable
from .sections import Facts, Grid, Section

#: It fits a terminal and a notebook's cell.
WIDTH = 88
#: Three such cells fit that width.
_WIDEST_CELL = 26
_INTERVAL = re.compile(r"[-+.e\d]{1,11} \[[-+.e\d]{1,11}, [-+.e\d]{1,11}\]")
_GAP = "  "
_FILLER = "\0"


def render(sections: Iterable[Section]) -> str:
    parts = (_facts(b) if isinstance(b, Facts) else _grid(b) for b in sections)
    return "\n\n".join("\n".join(line.rstrip() for line in part) for part in parts)


def _padded(text: str) -> str:
    """With a filler after each double-width character, so that len() counts columns."""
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


def _cell(text: str, widest: int) -> str:
    """Shortened in the middle, since long names tend to differ at an end."""
    text, half = _padded(printable(text)), widest // 2 - 1
    if len(text) > widest and not _INTERVAL.fullmatch(text):
        text = f"{text[:half]}..{text[-half:]}"
    return text.replace(_FILLER, "")


def _grid(grid: Grid) -> list[str]:
    """Columns that do not fit go into further panels, each with the row names."""
    has_panels = len((*grid.header, *grid.rows)[0]) > grid.naming + 1
    for widest in [_WIDEST_CELL] if has_panels else range(WIDTH // 2, 8, -1):
        rows = [[_cell(text, widest) for text in row] for row in (*grid.header, *grid.rows)]
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        if sum(widths) + len(_GAP) * len(widths) <= WIDTH:
            break
    lines = _wrap(grid.title)
    for turn, panel in enumerate(_panels(widths, grid.naming)):
        if turn:
            lines.append("")
        for row in rows:
            pads = [
                " " * (width - _width(cell)) for width, cell in zip(widths, row, strict=True)
            ]
            cells = [row[j] + pads[j] for j in range(grid.naming)]
            cells += [pads[j] + row[j] for j in panel]
            lines.append(_GAP + _GAP.join(cells))
    return lines + _wrap(grid.note, _GAP)


def _panels(widths: Sequence[int], naming: int) -> list[list[int]]:
    panels: list[list[int]] = [[]]
    for column in range(naming, len(widths)):
        used = sum(widths[j] + len(_GAP) for j in (*range(naming), *panels[-1], column))
        if used > WIDTH and panels[-1]:
            panels.append([])
        panels[-1].append(column)
    return panels
