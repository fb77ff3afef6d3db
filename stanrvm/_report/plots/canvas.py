"""Axes, colours and text that every plot shares."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._support.wording import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
    from matplotlib.figure import Figure as Figure

#: Okabe and Ito's colours. Series differ in dashes or markers too, so grey loses nothing.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "o^sDvP*X<>"
#: Between these powers of ten, a tick's number is written out.
_WRITTEN_OUT = (-6, 10)
MAIN, ACCENT = COLOURS[:2]
GUIDE: dict[str, Any] = {"color": "0.45", "linestyle": ":", "linewidth": 1}
RING: dict[str, Any] = {"s": 110, "facecolors": "none", "edgecolors": "black", "zorder": 4}


def line(series: int) -> dict[str, Any]:
    return {"color": COLOURS[series % 7], "linestyle": _DASHES[series % 4]}


def point(series: int) -> dict[str, Any]:
    return {"color": COLOURS[series % 7], "marker": _MARKERS[series % 10]}


def text(value: Any, longest: int = 30) -> str:
    """A user's name or label, which must not be read as mathematics or hidden."""
    plain = printable(str(value))
    half = longest // 2 - 1
    plain = plain if len(plain) <= longest else f"{plain[:half]}..{plain[-half:]}"
    return (f" {plain}" if plain.startswith("_") else plain).replace("$", r"\$")


def figure(size: tuple[float, float], *, managed: bool = True) -> Figure:
    """A new figure; one that is not `managed` is never shown, and needs no closing."""
    if not managed:
        from matplotlib.figure import Figure

        return Figure(size, layout="constrained")
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained")


def axes(ax: Axes | None, title: str, xlabel: str, ylabel: str) -> Axes:
    """Label `ax`, or new axes."""
    from matplotlib.ticker import ScalarFormatter

    ax = figure((5.5, 4.2)).subplots() if ax is None else ax
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.set_title(title, fontsize="medium", wrap=True)
    for axis in (ax.xaxis, ax.yaxis):
        if isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
            formatter.set_useOffset(False)
            formatter.set_powerlimits(_WRITTEN_OUT)
    return ax


def legend(ax: Axes) -> Axes:
    handles, labels = ax.get_legend_handles_labels()
    distinct = dict(zip(labels, handles, strict=True))
    if entries := len(distinct):
        ax.legend(
            distinct.values(),
            list(distinct),
            fontsize="small" if entries < 6 else "x-small",
            ncols=1 + entries // 13,
        )
    return ax


def name_ticks(axis: Any, names: list[Any]) -> None:
    """A tick for each name, at 0, 1, 2 and so on."""
    labels = list(map(text, names))
    crowded = axis.axis_name == "x" and max(map(len, labels)) * len(labels) > 36
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(range(len(labels)), labels, **slant)


def log_axis(ax: Axes) -> None:
    """A log scale across, with plain numbers at its ticks."""
    from matplotlib import ticker

    ax.set_xscale("log")
    low, high = ax.get_xlim()
    ticks = ticker.LogLocator(subs=(1, 2, 5) if high / low < 1e3 else (1,))
    ax.xaxis.set_major_locator(ticks if high / low > 6 else ticker.MaxNLocator(6))
    ax.xaxis.set_major_formatter("{x:,.10g}")
    ax.xaxis.set_minor_locator(ticker.NullLocator())


def root_axes(ax: Axes, top: float) -> None:
    """Square-root scales from 0 to `top`, which spread small probabilities out."""
    ticks = sorted({float(f"{top * share**2:.1g}") for share in (0, 0.15, 0.3, 0.5, 0.7, 0.93)})
    for set_scale, axis in ((ax.set_xscale, ax.xaxis), (ax.set_yscale, ax.yaxis)):
        set_scale(
            "function",
            functions=(lambda p: np.sign(p) * np.abs(p) ** 0.5, lambda r: r * np.abs(r)),
        )
        axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])


def as_hex(colour: Any) -> str:
    """A colour as `COLOURS` writes it."""
    from matplotlib.colors import to_hex

    return to_hex(colour).upper()
