"""The fixed set of functions that a formula can call."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .._support import limits
from .._support.arrays import Array
from . import transforms


def _log(x: Any, base: float = math.e) -> Any:
    return np.log(x) / np.log(base)


def _round(x: Any, digits: float = 0) -> Any:
    """Round as R does: to the nearer of the two decimals beside x, as doubles; on a tie, the
    even one.
    """
    if not (places := int(np.floor(np.clip(digits, -300, 300) + 0.5))):
        return np.round(x)
    size, unit = np.abs(x), 10.0**places
    whole = np.floor(size * unit)
    below, above = whole / unit, np.ceil(size * unit) / unit
    down, up = size - below, above - size
    nearer = np.where((down < up) | ((down == up) & (whole % 2 == 0)), below, above)
    return np.where(size * unit < 1e15, np.sign(x) * nearer, x)


def is_text(values: Any) -> bool:
    values = np.asarray(values)
    if values.dtype.kind == "O":
        return any(isinstance(value, str) for value in values.ravel())
    return values.dtype.kind == "U"


def _ifelse(test: Any, yes: Any, no: Any) -> Array:
    if not any(np.any(pd.isna(argument)) for argument in (test, yes, no)):
        return np.where(test, yes, no)
    kind = object if is_text(yes) or is_text(no) else float
    chosen = np.where(pd.notna(test) & (test != 0), np.asarray(yes, kind), np.asarray(no, kind))
    return np.where(pd.isna(test), np.asarray(None, kind), chosen)


def _as_numeric(x: Any) -> Array:
    try:
        return np.asarray(x).astype(float)
    except ValueError:
        raise ValueError(
            "its text is not numbers. To score levels, write ifelse(g == 'a', 1, 0)"
        ) from None


def _seq(start: Any, to: Any, by: Any = None) -> Array:
    by = (1 if to >= start else -1) if by is None else by
    if not 0 <= (steps := np.divide(to - start, by)) < limits.SEQUENCE:
        raise ValueError(
            f"a sequence must run towards its end, in under {limits.SEQUENCE} steps"
        )
    return start + by * np.arange(int(steps + 1e-10) + 1)


def _combined(*items: Any) -> Array:
    return np.array([value for item in items for value in np.ravel(item).tolist()], object)


IS_NA = "is.na"

#: A row's result depends on that row alone.
ROWWISE: dict[str, Callable[..., Any]] = {
    "I": lambda x: x,
    "abs": lambda x: np.abs(x),
    "asinh": lambda x: np.arcsinh(x),
    "as.integer": lambda x: np.trunc(_as_numeric(x)),
    "as.numeric": _as_numeric,
    "c": _combined,
    "ceiling": lambda x: np.ceil(x),
    "cos": lambda x: np.cos(x),
    "exp": lambda x: np.exp(x),
    "expm1": lambda x: np.expm1(x),
    "floor": lambda x: np.floor(x),
    "ifelse": _ifelse,
    IS_NA: lambda x: pd.isna(x),
    "log": _log,
    "log10": lambda x: np.log10(x),
    "log1p": lambda x: np.log1p(x),
    "log2": lambda x: np.log2(x),
    "pmax": lambda x, y, *, na_rm=False: (np.fmax if na_rm else np.maximum)(x, y),
    "pmin": lambda x, y, *, na_rm=False: (np.fmin if na_rm else np.minimum)(x, y),
    "round": _round,
    "seq": _seq,
    "sign": lambda x: np.sign(x),
    "sin": lambda x: np.sin(x),
    "sqrt": lambda x: np.sqrt(x),
    "tan": lambda x: np.tan(x),
    "tanh": lambda x: np.tanh(x),
    "trunc": lambda x: np.trunc(x),
}
#: These make a few constants, and not a value for each row.
LISTS = ("c", "seq")
CONVERSIONS = ("as.integer", "as.numeric")

#: From a whole column. The training value is kept and replayed.
SUMMARIES: dict[str, Callable[..., Any]] = {
    "max": lambda x: np.max(x),
    "mean": lambda x: np.mean(x),
    "median": lambda x: np.median(x),
    "min": lambda x: np.min(x),
    "quantile": lambda x, probs: np.quantile(x, np.asarray(probs, float)),
    "sd": lambda x: np.std(x, ddof=1),
    "std": lambda x: np.std(x, ddof=1),
    "var": lambda x: np.var(x, ddof=1),
}

STATEFUL: dict[str, Any] = {
    name: getattr(transforms, name)
    for name in ("bs", "center", "cr", "cut", "ns", "poly", "scale")
}

#: These mark their argument as categorical.
FACTORS = ("factor", "as.factor", "ordered", "C")

#: These make a response of two columns.
PAIRS = ("cbind", "Surv")

NAMES = (*ROWWISE, *SUMMARIES, *STATEFUL, *FACTORS)
