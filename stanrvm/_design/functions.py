"""The fixed set of functions that a formula can call."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS

from .._support import limits
from .._support.arrays import Array


def _log(x: Any, base: float = math.e) -> Any:
    return np.log(x) / np.log(base)


def _round(x: Any, digits: float = 0) -> Any:
    return np.round(x, int(np.clip(digits, -300, 300)))


def _size(value: float) -> int:
    """Checked before any column is made."""
    most = limits.TRANSFORM_COLUMNS
    if not 0 <= value <= most or value != int(value):
        raise ValueError(f"its df and degree must be whole numbers, of at most {most}")
    return int(value)


def _poly(x: Array, degree: float = 1, raw: bool = False, *, _state: dict) -> Any:
    if not _state and not raw and degree >= len(np.unique(x)):
        raise ValueError("the degree must be below the number of distinct values")
    return TRANSFORMS["poly"](x, _size(degree), raw, _state=_state)


def _bs(x: Array, df: float | None = None, degree: float = 3, *, _state: dict) -> Any:
    size = None if df is None else _size(df)
    return TRANSFORMS["bs"](
        x, df=size, degree=_size(degree), extrapolation="extend", _state=_state
    )


def _cr(x: Array, df: float, *, _state: dict) -> Any:
    return TRANSFORMS["cr"](x, df=_size(df), _state=_state)


IS_NA = "is.na"

#: A row's result depends on that row alone.
ROWWISE: dict[str, Callable[..., Any]] = {
    "I": lambda x: x,
    "abs": lambda x: np.abs(x),
    "asinh": lambda x: np.arcsinh(x),
    "c": lambda *items: np.array(items, dtype=object),
    "ceiling": lambda x: np.ceil(x),
    "cos": lambda x: np.cos(x),
    "exp": lambda x: np.exp(x),
    "expm1": lambda x: np.expm1(x),
    "floor": lambda x: np.floor(x),
    "ifelse": lambda test, yes, no: np.where(test, yes, no),
    IS_NA: lambda x: pd.isna(x),
    "log": _log,
    "log10": lambda x: np.log10(x),
    "log1p": lambda x: np.log1p(x),
    "log2": lambda x: np.log2(x),
    "pmax": lambda x, y: np.maximum(x, y),
    "pmin": lambda x, y: np.minimum(x, y),
    "round": _round,
    "sign": lambda x: np.sign(x),
    "sin": lambda x: np.sin(x),
    "sqrt": lambda x: np.sqrt(x),
    "tan": lambda x: np.tan(x),
    "tanh": lambda x: np.tanh(x),
}

#: One number from a whole column. The training value is kept and replayed.
SUMMARIES: dict[str, Callable[..., Any]] = {
    "max": lambda x: np.max(x),
    "mean": lambda x: np.mean(x),
    "median": lambda x: np.median(x),
    "min": lambda x: np.min(x),
    "quantile": lambda x, probs: np.quantile(x, probs),
    "sd": lambda x: np.std(x, ddof=1),
    "std": lambda x: np.std(x, ddof=1),
}

#: formulaic's transforms, which keep what they learn in `_state`.
STATEFUL: dict[str, Any] = {
    "bs": _bs,
    "center": TRANSFORMS["center"],
    "cr": _cr,
    "poly": _poly,
    "scale": TRANSFORMS["scale"],
}

#: These mark their argument as categorical.
FACTORS = ("factor", "as.factor", "ordered", "C")

#: These make a response of two columns.
PAIRS = ("cbind", "Surv")

NAMES = (*ROWWISE, *SUMMARIES, *STATEFUL, *FACTORS)
