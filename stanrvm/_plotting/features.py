"""Predictions along the user's own columns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._arguments import between, one_of
from .._arrays import Array
from .._design.columns import Table, ordered_levels
from .._design.response import Classes
from .._errors import RVMValueError
from .._evaluation.intervals import central
from .._evaluation.parameters import kernel_table, ranked
from .._prediction import Predictor
from .._report.blocks import percent
from .._sampling import balanced_sample
from .._wording import quoted
from . import canvas
from .canvas import text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .._fit import Fit

_DRAWS, _POINTS, _AVERAGED_ROWS = 500, 2_000, 100
#: More circles than this would hide the data; the most relevant are kept.
_MOST_RINGS = 30


def is_continuous(fit: Fit, name: str) -> bool:
    encoder = fit._design.encoder
    as_levels = any(variable.columns == [name] for variable in encoder.levels)
    return (
        encoder.kinds[name] == "number" and not as_levels and _column(fit, name).nunique() > 2
    )


def leading(fit: Fit) -> list[str]:
    """The feature columns, with those that the kernel found strongest first."""
    encoder = fit._design.encoder
    by_term = dict(zip(encoder.layout.terms, encoder.terms, strict=True))
    strongest = kernel_table(fit._basis, encoder.layout).index
    names = [name for term in strongest for v in by_term[term] for name in v.columns]
    return list(dict.fromkeys([*names, *encoder.kinds]))


def _column(fit: Fit, name: str) -> pd.Series:
    return fit._design.training.table.column(name)


def _numbers(fit: Fit, name: str) -> Array:
    return _column(fit, name).to_numpy(float)


def _continuous(fit: Fit, asked: list[Any]) -> list[str]:
    """The names asked for, with each None replaced by a leading numeric feature."""
    usable = [name for name in leading(fit) if is_continuous(fit, name)]
    spare = [name for name in usable if name not in map(str, asked)]
    if len(usable) < len(asked) or len({*asked, None}) + asked.count(None) <= len(asked):
        raise RVMValueError(
            f"This plot needs {len(asked)} distinct numeric features. Use effect() for one."
        )
    spare = sorted(spare[: asked.count(None)], key=list(fit._design.encoder.kinds).index)
    return [spare.pop(0) if n is None else one_of("A feature", str(n), usable) for n in asked]


def _link(fit: Fit, model: Predictor, base: pd.DataFrame, values: dict[str, Any]) -> Array:
    """Linear predictors of `base`, with these columns replaced."""
    table = Table.of(base)
    columns = {name: table.column(name).array for name in fit._design.encoder.kinds}
    frame = pd.DataFrame(columns | values)
    return model.link(fit._design.encoder.encode(Table.of(frame)))


def _at_typical(fit: Fit, model: Predictor, values: dict[str, Array]) -> Array:
    """With every other column at its median, or its commonest level."""
    size, typical = len(next(iter(values.values()))), {}
    for name in fit._design.encoder.kinds:
        column = _column(fit, name)
        middle = (
            column.sort_values().iloc[len(column) // 2] if is_continuous(fit, name) else None
        )
        typical[name] = [column.value_counts().index[0] if middle is None else middle] * size
    return _link(fit, model, pd.DataFrame(typical), values)


def _held(fit: Fit, shown: int) -> str:
    return ", other features typical" * (len(fit._design.encoder.kinds) > shown)


def _shown_rows(fit: Fit) -> Array:
    """A sample that keeps every row of a rare class."""
    return balanced_sample(fit._design.family.strata(fit._design.rows.y), _POINTS)


def _ring(fit: Fit, ax: Axes, across: Array, up: Array) -> None:
    design, basis = fit._design, fit._basis
    at = basis.positions[ranked(basis, fit._posterior.draws, design)[0]]
    label = f"relevance vectors ({len(at)})"
    if len(at) > _MOST_RINGS:
        label, at = f"leading {_MOST_RINGS} of {len(at)} vectors", at[:_MOST_RINGS]
    ax.scatter(across[at], up[at], label=label, clip_on=False, **canvas.RING)


def decision_surface(
    fit: Fit, x: Any = None, y: Any = None, *, prob: float = 0.9, ax: Axes | None = None
) -> Axes:
    """The classes over two numeric columns, by default the leading ones.

    With two classes the shade is the event's probability. The solid line is where that is
    0.5, and the dashed ones bound where 0.5 lies inside its interval of probability
    `prob`. With more, the shade is how sure the most probable class is. Relevance vectors
    are circled.
    """
    task, prob = fit._task.classifier("decision_surface"), between("prob", prob, 0, 1)
    names, model, labels = (
        _continuous(fit, [x, y]),
        fit._model.thinned(_DRAWS),
        task.response.by_code,
    )
    across, up = (_numbers(fit, name) for name in names)
    ticks = [np.linspace(values.min(), values.max(), 70) for values in (across, up)]
    rows = (
        _at_typical(fit, model, {names[0]: ticks[0], names[1]: 0 * ticks[0] + v})
        for v in ticks[1]
    )
    summaries = [
        (p.mean(axis=1), *central(p, prob, 1)) for p in map(model.family.inverse_link, rows)
    ]
    mean, lower, upper = np.array(summaries).swapaxes(0, 1)
    ax = canvas.axes(ax, "Decision surface" + _held(fit, 2), *map(text, names))
    if len(labels) == 2:
        shade, title = mean, f"P({text(quoted(labels[1]))})"
        edges = [(mean - 0.5, "-"), (lower - 0.5, "--"), (upper - 0.5, "--")]
        ax.plot([], [], "k--", linewidth=1, label=f"{percent(prob)} band of the boundary")
    else:
        shade, title = mean.max(axis=2), "P(most probable class)"
        edges = [(mean[..., k] - np.delete(mean, k, 2).max(2), "-") for k in range(len(labels))]
    filled = ax.contourf(*ticks, shade, np.linspace(0, 1, 11), cmap="Greys", vmax=2.2)
    ax.figure.colorbar(filled, ax=ax, label=title)
    for margin, dashes in edges:
        if margin.min() < 0 < margin.max():
            width = 1.6 if dashes == "-" else 0.9
            ax.contour(*ticks, margin, [0], colors="k", linestyles=dashes, linewidths=width)
    shown = _shown_rows(fit)
    for code, label in enumerate(labels):
        at = shown[fit._design.rows.y[shown] == code]
        ax.scatter(across[at], up[at], 14, label=text(label), zorder=3, **canvas.point(code))
    _ring(fit, ax, across, up)
    return canvas.legend(ax)


def regression_band(
    fit: Fit, x: Any = None, *, prob: float = 0.9, ax: Axes | None = None
) -> Axes:
    """A regression's mean along one numeric column, by default the leading one.

    The inner band is for the mean and the outer for a new observation. Relevance vectors
    are circled.
    """
    if fit.classes:
        raise RVMValueError("regression_band is for a numeric response. Use effect().")
    (name,), model, prob = (
        _continuous(fit, [x]),
        fit._model.thinned(_DRAWS),
        between("prob", prob, 0, 1),
    )
    across, up, shown = _numbers(fit, name), fit._design.rows.y, _shown_rows(fit)
    grid = np.linspace(across.min(), across.max(), 300)
    f = _at_typical(fit, model, {name: grid})
    title = f"Fit, with {percent(prob)} bands" + _held(fit, 1)
    ax = canvas.axes(ax, title, text(name), text(fit._design.response.name))
    for draws, alpha, label in ((f + model.errors, 0.15, "new observation"), (f, 0.4, "mean")):
        ends = central(draws, prob, 1)
        ax.fill_between(grid, *ends, color=canvas.MAIN, alpha=alpha, linewidth=0, label=label)
    ax.plot(grid, f.mean(axis=1), color=canvas.MAIN)
    ax.scatter(across[shown], up[shown], 8, "0.25")
    _ring(fit, ax, across, up)
    return canvas.legend(ax)


def effect(fit: Fit, feature: Any = None, *, prob: float = 0.9, ax: Axes | None = None) -> Axes:
    """The mean prediction as one column is varied, averaged over training rows.

    This is partial dependence, with a band for the posterior's doubt about it.
    """
    known, prob = leading(fit), between("prob", prob, 0, 1)
    name = known[0] if feature is None else one_of("feature", str(feature), known)
    design, model, column = fit._design, fit._model.thinned(_DRAWS), _column(fit, name)
    chances = design.rows.weight / design.rows.weight.sum()
    base = design.frame.iloc[
        np.random.default_rng(0).choice(len(chances), _AVERAGED_ROWS, p=chances)
    ]
    smooth = is_continuous(fit, name)
    if smooth:
        values = list(np.linspace(_numbers(fit, name).min(), _numbers(fit, name).max(), 50))
    else:
        declared = getattr(column.dtype, "categories", ())
        values = list(ordered_levels(column.to_numpy(object), declared))
    links = (_link(fit, model, base, {name: [value] * len(base)}) for value in values)
    draws = np.atleast_3d([model.family.inverse_link(f).mean(axis=0) for f in links])
    labels = design.response.by_code if isinstance(design.response, Classes) else ()
    meaning = "probability" if labels else text(design.response.name)
    meaning = f"P({text(quoted(labels[1]))})" if len(labels) == 2 else meaning
    ax = canvas.axes(ax, f"Mean effect, with {percent(prob)} intervals", text(name), meaning)
    for k, own in enumerate(np.moveaxis(draws, 2, 0)):
        mean, ends = own.mean(axis=1), central(own, prob, 1)
        label = text(labels[k]) if len(labels) > 2 else None
        if smooth:
            ax.fill_between(
                values, *ends, color=canvas.line(k)["color"], alpha=0.2, linewidth=0
            )
            ax.plot(values, mean, label=label, **canvas.line(k))
        else:
            at = np.arange(len(values)) + 0.6 * ((k + 0.5) / draws.shape[2] - 0.5)
            ax.vlines(at, ends[0], ends[1], canvas.point(k)["color"])
            ax.scatter(at, mean, label=label, **canvas.point(k))
    if smooth:
        rug = _numbers(fit, name)[:: 1 + len(column) // 300]
        ax.plot(rug, 0 * rug + 0.015, "|", color="0.3", transform=ax.get_xaxis_transform())
    else:
        canvas.name_ticks(ax.xaxis, values)
        ax.set_xlim(-0.5, len(values) - 0.5)
    return canvas.legend(ax)
