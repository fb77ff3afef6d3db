"""Blocks as plain text, at most 88 columns wide."""

import textwrap
from collections.abc import Iterable, Sequence

from .blocks import Block, Facts, Grid

WIDTH = 88
_WIDEST_CELL = 26
_GAP = "  "


class Printable:
    """Prints as its blocks, at a prompt as well as through print()."""

    def _blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return render(self._blocks())


def render(blocks: Iterable[Block]) -> str:
    parts = (_facts(b) if isinstance(b, Facts) else _grid(b) for b in blocks)
    return "\n\n".join("\n".join(line.rstrip() for line in part) for part in parts)


def _plain(text: str) -> str:
    """Control characters spelt out, so that a label cannot steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _wrap(text: str, first: str = "") -> list[str]:
    return textwrap.wrap(
        _plain(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_on_hyphens=False,
    )


def _facts(facts: Facts) -> list[str]:
    indent = max(len(name) for name, _ in facts.items) + 2
    lines = _wrap(facts.title)
    for name, statement in facts.items:
        lines += _wrap(statement, f"{name}:".ljust(indent))
    return lines


def _cell(text: str) -> str:
    """Shortened in the middle, since long names tend to differ at an end."""
    text, half = _plain(text), _WIDEST_CELL // 2 - 1
    return text if len(text) <= _WIDEST_CELL else f"{text[:half]}..{text[-half:]}"


def _grid(grid: Grid) -> list[str]:
    """Columns that do not fit go into further panels, each with the row names."""
    rows = [[_cell(text) for text in row] for row in (*grid.header, *grid.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = _wrap(grid.title)
    for turn, panel in enumerate(_panels(widths)):
        lines += [""] * bool(turn)
        for row in rows:
            cells = [row[0].ljust(widths[0]), *(row[j].rjust(widths[j]) for j in panel)]
            lines.append(_GAP + _GAP.join(cells))
    return lines + _wrap(grid.note, _GAP)


def _panels(widths: Sequence[int]) -> list[list[int]]:
    panels: list[list[int]] = [[]]
    for column in range(1, len(widths)):
        used = sum(widths[j] + len(_GAP) for j in (0, *panels[-1], column))
        if used > WIDTH:
            panels.append([])
        panels[-1].append(column)
    return panels
