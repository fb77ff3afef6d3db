"""Sections as Markdown or LaTeX. Every piece of text is escaped here."""

import re
from collections.abc import Iterable, Sequence

from .._support.wording import printable
from .sections import Facts, Grid, Section

_IN_LATEX = {
    **{mark: f"\\{mark}" for mark in "#$%&_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # After a line's end they would be its options.
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
}


def _as_grid(section: Section) -> Grid:
    return (
        section
        if isinstance(section, Grid)
        else Grid(section.title, [], section.items, naming=2)
    )


def _in_markdown(text: str) -> str:
    """Brackets alone make no link, so they are left to be read."""
    return re.sub(r"[\\`*_|<>&$~!#@^]|(?<=\])[(\[:]|:(?=//)", r"\\\g<0>", printable(text))


def _in_latex(text: str) -> str:
    escaped = "".join(_IN_LATEX.get(mark, mark) for mark in printable(text))
    return re.sub(
        r"(?<![\w-])-(?=\d)|-(?=-)",
        lambda m: "$-$" if m.string[m.end()] != "-" else "-{}",
        escaped,
    )


def markdown(sections: Iterable[Section]) -> str:
    """Pipe tables, as GitHub and Pandoc read them."""

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(_in_markdown, cells))} |"

    parts = []
    for grid in map(_as_grid, sections):
        width = len((*grid.header, *grid.rows)[0])
        header = [", ".join(filter(None, column)) for column in zip(*grid.header, strict=True)]
        rule = "|" + ":--|" * grid.naming + "--:|" * (width - grid.naming)
        table = "\n".join([line(header or [""] * width), rule, *map(line, grid.rows)])
        parts += [f"**{_in_markdown(grid.title)}**", table, *map(_in_markdown, grid.notes)]
    return "\n\n".join(filter(None, parts)) + "\n"


def latex(sections: Iterable[Section]) -> str:
    """A tabular for each section, which needs the booktabs package."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(_in_latex, cells)) + r" \\"

    parts = []
    for section in sections:
        grid = _as_grid(section)
        columns = "l" * grid.naming + "r" * (len((*grid.header, *grid.rows)[0]) - grid.naming)
        columns = r"lp{0.75\linewidth}" if isinstance(section, Facts) else columns
        lines = [
            rf"\noindent\textbf{{{_in_latex(grid.title)}}}\par\nopagebreak\smallskip",
            rf"\noindent\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            *map(line, grid.header),
            *[r"\midrule"] * bool(grid.header),
            *map(line, grid.rows),
            r"\bottomrule",
            r"\end{tabular}\par",
            *(
                rf"\smallskip\noindent{{\footnotesize {_in_latex(note)}\par}}"
                for note in filter(None, grid.notes)
            ),
            r"\bigskip",
        ]
        parts.append("\n".join(lines))
    return "\n\n".join(parts) + "\n"
