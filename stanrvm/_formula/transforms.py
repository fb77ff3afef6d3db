"""Functions that learn from the training rows, and keep what they learn in `_state`."""

import itertools
from typing import Any

import numpy as np
from formulaic.transforms import TRANSFORMS
from scipy.interpolate import BSpline

from .._support import limits
from .._support.arrays import Array

center, scale = TRANSFORMS["center"], TRANSFORMS["scale"]


def _size(value: float) -> int:
    """Checked before any column is made."""
    most = limits.TRANSFORM_COLUMNS
    if not 0 <= value <= most or value != int(value):
        raise ValueError(f"its df and degree must be whole numbers, of at most {most}")
    return int(value)


def _knots(values: Any) -> Array:
    _size(np.size(values))
    return np.sort(np.asarray(values, float).ravel())


def poly(x: Array, degree: float = 1, raw: bool = False, *, _state: dict) -> Any:
    if not _state and not raw and degree >= len(np.unique(x)):
        raise ValueError("the degree must be below the number of distinct values")
    return TRANSFORMS["poly"](x, _size(degree), raw, _state=_state)


def bs(
    x: Array, df: float | None = None, degree: float = 3, *, knots: Any = None, _state: dict
) -> Any:
    size = None if df is None or knots is not None else _size(df)
    inner = None if knots is None else list(_knots(knots))
    if inner and not _state and not x.min() < inner[0] <= inner[-1] < x.max():
        raise ValueError("its knots must lie inside the data. For a degree, write degree =")
    return TRANSFORMS["bs"](
        x, df=size, knots=inner, degree=_size(degree), extrapolation="extend", _state=_state
    )


def cr(x: Array, df: float, *, _state: dict) -> Any:
    return TRANSFORMS["cr"](x, df=_size(df), _state=_state)


def ns(
    x: Array, df: float = 1, knots: Any = None, *, Boundary_knots: Any = None, _state: dict
) -> Array:
    """R's natural cubic spline: B-splines less the first, held straight at the boundary."""
    if not _state:
        ends = (
            np.array([x.min(), x.max()]) if Boundary_knots is None else _knots(Boundary_knots)
        )
        levels = np.linspace(0, 1, _size(df) + 1)[1:-1]
        inside = x[(x >= ends[0]) & (x <= ends[-1])]
        inner = np.quantile(inside, levels) if knots is None else _knots(knots)
        if len(ends) != 2 or (np.diff([ends[0], *inner, ends[1]]) <= 0).any():
            raise ValueError(
                "its knots must be distinct, and inside the data. Try a smaller df"
            )
        _state["knots"] = np.r_[[ends[0]] * 4, inner, [ends[1]] * 4]
    every = _state["knots"]
    splines, held = (
        BSpline(every, np.eye(len(every) - 4)[:, 1:], 3),
        x.clip(every[0], every[-1]),
    )
    straight = np.linalg.qr(splines(every[[0, -1]], 2).T, "complete")[0][:, 2:]
    return (splines(held) + (x - held)[:, None] * splines(held, 1)) @ straight


def cut(
    x: Array,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    *,
    _state: dict,
) -> Array:
    """Cut numbers into intervals, as R does.

    Given a number of intervals, the outer two also take new rows beyond them.
    """
    if not _state:
        edges, is_count = _knots(breaks), np.size(breaks) == 1
        if is_count:
            low, high = np.nanmin(x), np.nanmax(x)
            edges = np.linspace(low, high, _size(edges[0]) + 1)
            edges[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000
        if len(edges) < 2 + is_count or not (edges[1:] > edges[:-1]).all():
            raise ValueError("it needs two intervals or more, or breaks that are all different")
        names = _interval_names(edges, right, include_lowest)
        if labels is not None:
            given = list(range(1, len(edges))) if labels is False else np.ravel(labels).tolist()
            if len(given) != len(names):
                raise ValueError(f"it needs {len(names)} labels, one for each interval")
            names = given
        edges = np.r_[-np.inf, edges[1:-1], np.inf] if is_count else edges
        _state.update(edges=edges, labels=names)
    edges = _state["edges"]
    at = np.searchsorted(edges, x, "left" if right else "right")
    if include_lowest:
        at[x == edges[0 if right else -1]] = 1 if right else len(edges) - 1
    found = np.array([None, *_state["labels"], None], object)[at]
    return found.astype(float) if labels is False else found


def _interval_names(edges: Array, right: bool, include_lowest: bool) -> list[Any]:
    for digits in range(3, 18):
        texts = [
            f"{edge + 0:.{digits}g}".replace("-inf", "-Inf").replace("inf", " Inf")
            for edge in edges
        ]
        if len(set(texts)) == len(texts):
            break
    names = [("({},{}]" if right else "[{},{})").format(*p) for p in itertools.pairwise(texts)]
    if include_lowest:
        names[0 if right else -1] = f"[{names[0 if right else -1][1:-1]}]"
    return names
