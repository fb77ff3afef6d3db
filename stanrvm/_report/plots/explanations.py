"""Plots of effects and of one row's reasons. `stanrvm.plots` describes each."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..._design.columns import Table
from ..._explain.effects import SCALES, Comparisons, leading_effects
from ..._explain.reasons import explanation
from ..._fitting.model import FittedModel
from ..._support.errors import RVMValueError
from ..._support.wording import counted, quoted
from ..overview import mean_in_words
from ..sections import cell, percent
from . import canvas
from .canvas import text

if TYPE_CHECKING:
    from .canvas import Axes

#: The bars whose labels fit one panel.
_MOST_EFFECTS, _MOST_SHARES = 14, 9


def forest(
    model: FittedModel,
    table: Table | None = None,
    terms: Any = None,
    by: Any = None,
    scale: str = SCALES[0],
    prob: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    if terms is None and by is None:
        found = leading_effects(model, table, prob, scale).iloc[:_MOST_EFFECTS]
    else:
        found = Comparisons.of(model, table).effects(terms, by, scale, prob)
    if found.empty:
        raise RVMValueError("forest() needs a feature that varies, and this fit has none.")
    is_ratio, mean = scale != SCALES[0], text(mean_in_words(model), 44)
    meaning = f"{scale.replace('_', ' ')} of {mean}" if is_ratio else f"change in {mean}"
    ax = canvas.axes(ax, f"Effects, with {percent(prob)} intervals", meaning, "comparison")
    at = np.arange(len(found))
    ax.axvline(float(is_ratio), **canvas.GUIDE)
    ax.hlines(at, found["lower"], found["upper"], canvas.MAIN)
    ax.scatter(found["estimate"], at, zorder=3, **canvas.point(0))
    others = found.columns.drop(["term", "contrast", "estimate", "lower", "upper"])
    labels = [
        ", ".join(
            [f"{text(row['term'])}: {_contrast(row['contrast'])}"]
            + [f"{text(n)} {text(row[n])}" for n in others]
        )
        for row in found.to_dict("records")
    ]
    ax.set_yticks(at, labels, fontsize="small")
    ax.set_ylim(len(found) - 0.5, -0.5)
    if is_ratio:
        canvas.log_axis(ax)
    return ax


def _contrast(words: str) -> str:
    """Shorten a contrast's label. Each of two levels is shortened by itself."""
    return " vs ".join(
        text(part, 18 if " vs " in words else 44) for part in words.split(" vs ", 1)
    )


def waterfall(
    model: FittedModel, table: Table | None = None, event: Any = None, ax: Axes | None = None
) -> Axes:
    if table is None:
        table = _highest(model)
    if len(table.frame) != 1:
        raise RVMValueError(
            f"waterfall() explains one row, and was given {len(table.frame):,}. Use "
            "data.iloc[[i]], or a dict."
        )
    shares, response = explanation(model, table, "column", None).iloc[0], model.design.response
    if shares.isna().any():
        raise RVMValueError("This row has a missing value, and the fit cannot predict it.")
    meaning = f"linear predictor ({model.design.family.link} scale)"
    if not model.predictor.explains_link:
        meaning = text(mean_in_words(model), 44)
    elif shares.index.nlevels > 1:
        totals = shares.groupby(level=0, sort=False).sum()
        code = None if event is None else model.classes_for("event=").code_of(event)
        event = totals.idxmax() if code is None else response.by_code[code]
        shares, meaning = shares[event], f"linear predictor of class {text(quoted(event))}"
    elif len(response.classes) == 2 and not response.family.is_ordered:
        meaning = f"logit of {text(mean_in_words(model), 44)}"
    baseline, shares = shares.iloc[0], shares.iloc[1:]
    shares = shares.iloc[np.argsort(-shares.abs().to_numpy(), kind="stable")]
    shown = shares.iloc[: _MOST_SHARES + (len(shares) == _MOST_SHARES + 1)]
    labels = [f"{text(n)} = {text(cell(table.column(str(n)).iloc[0]))}" for n in shown.index]
    steps = list(shown)
    if rest := len(shares) - len(shown):
        labels, steps = (
            [*labels, counted(rest, "other column")],
            [*steps, shares.iloc[-rest:].sum()],
        )
    ends = baseline + np.cumsum([0, *steps])
    title = f"Row {text(table.frame.index[0])}: from {baseline:.3g} to {ends[-1]:.3g}"
    ax = canvas.axes(ax, title, meaning, "column")
    colours = [canvas.ACCENT if step > 0 else canvas.MAIN for step in steps]
    bars = ax.barh(range(len(steps)), steps, 0.6, ends[:-1], color=colours)
    ax.bar_label(bars, [f"{step:+.2g}" for step in steps], padding=2, fontsize="small")
    ax.axvline(baseline, label="baseline", **canvas.GUIDE)
    ax.axvline(ends[-1], label="this row", color="0.6", linewidth=1, zorder=0)
    ax.set_yticks(range(len(steps)), labels, fontsize="small")
    ax.set_ylim(len(steps) + 0.6, -0.6)
    margin = 0.3 * np.ptp(ends) or 1
    ax.set_xlim(ends.min() - margin, ends.max() + margin)
    ax.legend(fontsize="small", ncols=2, loc="lower center")
    return ax


def _highest(model: FittedModel) -> Table:
    """The training row with the largest prediction, among a sample of them."""
    at = np.arange(0, len(model.design.rows), 1 + len(model.design.rows) // 5_000)
    link = model.predictor.explained(model.design.rows.take(at))
    frame: pd.DataFrame = model.design.frame.iloc[[at[link.max(axis=1).argmax()]]]
    return Table.of(frame)
