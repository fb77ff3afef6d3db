"""Several fits' curves on one pair of axes, each with its own colours and names."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary, ref

import numpy as np

from . import canvas

if TYPE_CHECKING:
    from .canvas import Axes

#: A formula that is longer is no help in a legend.
_LONGEST_NAME = 40


@dataclass(frozen=True)
class _Drawn:
    """One fit's formula, the colours that it took, and its named artists with their
    own labels."""

    formula: str
    colours: int
    named: list[tuple[ref[Any], str]]


_DRAWN: WeakKeyDictionary[Any, list[_Drawn]] = WeakKeyDictionary()


def overlaid(formula: str, ax: Axes | None, draw: Callable[[], Axes]) -> Axes:
    """Draw a fit.

    If the axes have others already, it takes the next colours, and all are named.
    """
    before = set(ax.get_children()) if ax else set()
    ax = draw()
    earlier = [fit for fit in _DRAWN.get(ax, []) if any(a() in before for a, _ in fit.named)]
    new = [artist for artist in (*ax.lines, *ax.collections) if artist not in before]
    taken = sum(fit.colours for fit in earlier)
    coloured = {artist: k for artist in new if (k := _recoloured(artist, taken)) is not None}
    named = [
        (ref(a), str(a.get_label())) for a in coloured if not str(a.get_label()).startswith("_")
    ]
    named = named or [(ref(artist), "") for artist in list(coloured)[:1]]
    _DRAWN[ax] = fits = [
        *earlier,
        _Drawn(formula, 1 + max(coloured.values(), default=0), named),
    ]
    if not earlier:
        return ax
    names = [canvas.text(fit.formula, _LONGEST_NAME) for fit in fits]
    names = (
        names if len(set(names)) == len(names) else [f"fit {k + 1}" for k in range(len(fits))]
    )
    for name, fit in zip(names, fits, strict=True):
        for artist, label in fit.named:
            if shown := artist():
                shown.set_label(f"{name}: {label}" if label else name)
    return canvas.legend(ax)


def _recoloured(artist: Any, shift: int) -> int | None:
    """Move an artist along the palette. Returns where it stood; None if it is only a guide."""
    colours = artist.get_color() if hasattr(artist, "get_color") else artist.get_facecolor()
    if not len(colours):
        return None
    own = canvas.as_hex(colours[0] if isinstance(colours, np.ndarray) else colours)
    if own not in canvas.COLOURS:
        return None
    series = canvas.COLOURS.index(own)
    if shift:
        artist.set_color(canvas.line(series + shift)["color"])
        if hasattr(artist, "get_xydata"):
            artist.set_linestyle(canvas.line(series + shift)["linestyle"])
    return series
