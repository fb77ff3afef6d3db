"""Plots of predictions along the user's own columns. `stanrvm.plots` describes each."""

from __future__ import annotations

import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..._explain import surfaces
from ..._explain.effects import Comparisons
from ..._explain.relevance_vectors import ranked_positions
from ..._explain.sample import Sample, leading_columns
from ..._fitting.model import FittedModel
from ..._support.arguments import one_of
from ..._support.arrays import Array
from ..._support.errors import RVMValueError
from ..._support.subsampling import balanced_sample
from ..._support.wording import counted, quoted
from ..overview import mean_in_words
from ..sections import cell, percent
from . import canvas
from .canvas import text
from .scores import scatter_responses

if TYPE_CHECKING:
    from .canvas import Axes

#: More points would hide each other, and more levels' labels would overlap.
_POINTS, _MOST_LEVELS = 2_000, 15
#: More circles than this would hide the data; the most relevant are kept.
_MOST_RINGS = 30


def _held(model: FittedModel, shown: int) -> str:
    return ", other features typical" if len(model.design.encoder.kinds) > shown else ""


def _shown_rows(model: FittedModel) -> Array:
    """A subsample that keeps every row of a rare class."""
    return balanced_sample(model.design.family.strata(model.design.rows.y), _POINTS)


def _ring(model: FittedModel, ax: Axes, across: Array, up: Array) -> None:
    if model.lifetimes or not len(at := ranked_positions(model)):
        return
    label = f"relevance vectors ({len(at)})"
    if len(at) > _MOST_RINGS:
        label, at = f"leading {_MOST_RINGS} of {len(at)} vectors", at[:_MOST_RINGS]
    ax.scatter(across[at], up[at], label=label, clip_on=False, **canvas.RING)


def decision_surface(
    model: FittedModel, x: Any = None, y: Any = None, prob: float = 0.9, ax: Axes | None = None
) -> Axes:
    response = model.classes_for("decision_surface")
    labels = response.by_code if len(response.classes) == 2 else response.classes
    names = surfaces.continuous(model, [x, y])
    *grids, band = surfaces.surface(model, names[0], names[1], prob)
    ax = canvas.axes(ax, "Decision surface" + _held(model, 2), *map(text, names))
    if len(labels) == 2:
        shade, title = band.mean, f"P({text(quoted(labels[1]))})"
        level, edges = 0.5, [(band.mean, "-"), (band.lower, "--"), (band.upper, "--")]
        ax.plot([], [], "k--", linewidth=1, label=f"{percent(prob)} band of the boundary")
    else:
        shade, title = band.mean.max(axis=2), "P(most probable class)"
        level, edges = 0.0, [(margin, "-") for margin in surfaces.class_boundaries(band)]
    filled = ax.contourf(*grids, shade, np.linspace(0, 1, 11), cmap="Greys", vmax=2.2)
    ax.figure.colorbar(filled, ax=ax, label=title)
    for values, dashes in edges:
        if values.min() < level < values.max():
            width = 1.6 if dashes == "-" else 0.9
            ax.contour(*grids, values, [level], colors="k", linestyles=dashes, linewidths=width)
    across, up = (surfaces.numbers(model, name) for name in names)
    shown = _shown_rows(model)
    for k, label in enumerate(labels):
        at = shown[model.design.rows.y[shown] == response.code_of(label)]
        ax.scatter(across[at], up[at], 14, label=text(label), zorder=3, **canvas.point(k))
    _ring(model, ax, across, up)
    return canvas.legend(ax)


def regression_band(
    model: FittedModel, x: Any = None, prob: float = 0.9, ax: Axes | None = None
) -> Axes:
    model.require_numbers("regression_band", "effect")
    (name,) = surfaces.continuous(model, [x], with_dates=True)
    grid, band, new = surfaces.regression_curve(model, name, prob)
    title = f"Fit, with {percent(prob)} bands" + _held(model, 1)
    ax = canvas.axes(ax, title, text(name), text(model.design.response.name))
    across, shown = surfaces.numbers(model, name), _shown_rows(model)
    if Sample.of_training(model).is_date(name):
        end = np.nanmax(across)
        grid, across, span = (
            pd.to_datetime(days, unit="D").to_numpy()
            for days in (grid, across, [end, grid[-1]])
        )
        ax.axvspan(*span, color="0.94", zorder=0, label="forecast")
        ax.xaxis.set_tick_params(labelrotation=30)
    style: dict[str, Any] = {"color": canvas.MAIN, "linewidth": 0}
    if not model.design.family.has_trials:
        ax.fill_between(grid, new[0], new[1], alpha=0.15, label="new observation", **style)
    ax.fill_between(grid, band.lower, band.upper, alpha=0.4, label="mean", **style)
    ax.plot(grid, band.mean, color=canvas.MAIN)
    up = model.design.family.observed(model.design.rows.y)
    scatter_responses(model, ax, across[shown], model.design.rows.y[shown], "0.25")
    _ring(model, ax, across, up)
    return canvas.legend(ax)


def effect(
    model: FittedModel,
    feature: Any = None,
    prob: float = 0.9,
    ax: Axes | None = None,
    *,
    has_rug: bool = True,
) -> Axes:
    known, comparisons = leading_columns(model), Comparisons.of(model, None)
    if not known:
        raise RVMValueError("effect() needs a feature, and this fit has none.")
    name = known[0] if feature is None else one_of("feature", str(feature), known)
    table, sample = comparisons.curve(name, prob, _MOST_LEVELS), comparisons.typical
    is_smooth, axis = sample.is_smooth(name), text(name)
    curves = table.groupby("class", sort=False) if "class" in table else [(None, table)]
    if is_smooth and isinstance(first := table["value"][0], datetime.timedelta | datetime.time):
        axis += " (hour)" if isinstance(first, datetime.time) else " (days)"
        table["value"] = _on_axis(list(table["value"]))
    elif not is_smooth and (levels := len(sample.levels(name))) > _MOST_LEVELS:
        axis += f": the commonest {_MOST_LEVELS} of {levels:,}"
    if partners := comparisons.ties.partners(name):
        axis += f", with {counted(len(partners), 'tied column')}"
    title = f"Mean effect, with {percent(prob)} intervals"
    ax = canvas.axes(ax, title, axis, text(mean_in_words(model)))
    for k, (label, curve) in enumerate(curves):
        label, colour = None if label is None else text(label), canvas.line(k)["color"]
        values, mean, lower, upper = (curve[n] for n in ("value", "estimate", "lower", "upper"))
        if is_smooth:
            ax.fill_between(values, lower, upper, color=colour, alpha=0.2, linewidth=0)
            ax.plot(values, mean, label=label, **canvas.line(k))
        else:
            at = np.arange(len(values)) + 0.6 * ((k + 0.5) / len(curves) - 0.5)
            ax.vlines(at, lower, upper, colour)
            ax.scatter(at, mean, label=label, **canvas.point(k))
    if sample.is_number(name) and has_rug:
        rug = surfaces.numbers(model, name)[:: 1 + len(model.design.rows) // 300]
        rug = rug[(rug >= values.min()) & (rug <= values.max())]
        ax.plot(
            rug, np.full(len(rug), 0.015), "|", color="0.3", transform=ax.get_xaxis_transform()
        )
    if is_smooth and not sample.is_number(name):
        ax.xaxis.set_tick_params(labelrotation=30)
    if not is_smooth:
        canvas.name_ticks(ax.xaxis, list(values))
        ax.set_xlim(-0.5, len(values) - 0.5)
    return canvas.legend(ax)


def joint_effect(model: FittedModel, features: list[Any], ax: Axes | None = None) -> Axes:
    """Two numbers get contours.

    A category gets a curve for each level, along the other column.
    """
    comparisons = Comparisons.of(model, None)
    values, means = comparisons.surface(features)
    sample, names, meaning = comparisons.typical, list(map(str, features)), mean_in_words(model)
    if means.shape[2] > 1:
        code = int(np.ptp(means, axis=(0, 1)).argmax())
        means, meaning = means[..., [code]], f"P({quoted(model.design.response.by_code[code])})"
    means, meaning = means[..., 0], text(meaning)
    if sample.is_smooth(names[1]) and not sample.is_smooth(names[0]):
        names, values, means = names[::-1], values[::-1], means.T
    across, up = (
        _on_axis(given) if sample.is_smooth(name) else np.arange(len(given))
        for name, given in zip(names, values, strict=True)
    )
    if sample.is_smooth(names[1]):
        ax = canvas.axes(ax, "Joint effect", *map(text, names))
        filled = ax.contourf(across, up, means.T, 10, cmap="viridis")
        ax.figure.colorbar(filled, ax=ax, label=meaning)
        return ax
    ax = canvas.axes(ax, "Joint effect", text(names[0]), meaning)
    for k, (level, curve) in enumerate(zip(values[1], means.T, strict=True)):
        style = canvas.line(k) | ({} if sample.is_smooth(names[0]) else canvas.point(k))
        ax.plot(across, curve, label=f"{text(names[1])} = {text(cell(level))}", **style)
    if not sample.is_smooth(names[0]):
        canvas.name_ticks(ax.xaxis, values[0])
    return canvas.legend(ax)


def _on_axis(values: list[Any]) -> Any:
    """A duration is drawn in days, and a time of day in hours."""
    if isinstance(values[0], datetime.timedelta):
        return [value.total_seconds() / 86_400 for value in values]
    if isinstance(values[0], datetime.time):
        return [t.hour + t.minute / 60 + t.second / 3600 for t in values]
    return pd.Series(values).to_numpy()
