"""Sections as HTML. Every piece of text is escaped here, and nowhere else."""

import base64
import html
from collections.abc import Iterable, Sequence

from .._support.wording import printable
from .sections import Facts, Grid, Section

_STYLE = """
.stanrvm table{border-collapse:collapse;margin:0 0 .4em;font-variant-numeric:tabular-nums}
.stanrvm h4{margin:1.3em 0 .4em;font-size:1.05em}
.stanrvm th,.stanrvm td{padding:.15em .7em;text-align:right;white-space:pre;vertical-align:top}
.stanrvm .name{text-align:left}
.stanrvm tbody th{font-weight:normal}
.stanrvm .facts td{text-align:left;white-space:normal;overflow-wrap:anywhere}
.stanrvm .facts th{font-weight:600}
.stanrvm thead{border-bottom:1px solid #8888}
.stanrvm .grid{overflow-x:auto}
.stanrvm .grid tbody tr:nth-child(even){background:#8881}
.stanrvm p{margin:.3em 0;font-size:.9em;opacity:.8}
""".replace("\n", "")
_PAGE = (
    "body{font:15px/1.45 system-ui,sans-serif;max-width:64em;margin:2em auto;padding:0 1em}"
    "h1{font-size:1.5em;overflow-wrap:anywhere}img{max-width:100%;margin-top:1em}"
)
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def _text(text: str) -> str:
    return html.escape(printable(text))


def fragment(sections: Iterable[Section]) -> str:
    """Render sections as HTML for a notebook.

    The classes keep MathJax from reading a label's dollar signs.
    """
    parts = "".join(_facts(b) if isinstance(b, Facts) else _grid(b) for b in sections)
    classes = "stanrvm tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}"><style>{_STYLE}</style>{parts}</div>'


def page(title: str, sections: Sequence[Section], png: bytes) -> str:
    """A whole document that loads nothing, with a picture after its first section."""
    picture = f'src="data:image/png;base64,{base64.b64encode(png).decode()}"'
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{_text(title)}</title><style>{_PAGE}</style></head>\n<body>"
        f"<h1>{_text(title)}</h1>{fragment(sections[:1])}\n"
        f'<img alt="Plots of the fit\'s effects, predictions and draws" {picture}>\n'
        f"{fragment(sections[1:])}</body></html>\n"
    )


def _row(cells: Sequence[str], naming: int, tag: str) -> str:
    names = "".join(f'<th class="name">{_text(cell)}</th>' for cell in cells[:naming])
    return f"<tr>{names}{''.join(f'<{tag}>{_text(c)}</{tag}>' for c in cells[naming:])}</tr>"


def _facts(facts: Facts) -> str:
    rows = "".join(_row(item, 1, "td") for item in facts.items)
    return f'<h4>{_text(facts.title)}</h4><table class="facts"><tbody>{rows}</tbody></table>'


def _grid(grid: Grid) -> str:
    head = "".join(_row(cells, grid.naming, "th") for cells in grid.header)
    body = "".join(_row(cells, grid.naming, "td") for cells in grid.rows)
    note = "".join(f"<p>{_text(note)}</p>" for note in grid.notes if note)
    return (
        f'<h4>{_text(grid.title)}</h4><div class="grid"><table><thead>{head}</thead>'
        f"<tbody>{body}</tbody></table></div>{note}"
    )
