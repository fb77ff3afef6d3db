"""A formula's operators and functions in ONNX, with NaN as R's NA."""

import ast
from collections.abc import Callable
from typing import Any

import numpy as np

from .graph import Tensor

OPERATORS: dict[type, Callable[..., Tensor]] = {
    ast.Add: Tensor.__add__,
    ast.Sub: Tensor.__sub__,
    ast.Mult: Tensor.__mul__,
    ast.Div: Tensor.__truediv__,
    ast.FloorDiv: lambda a, b: ((a - _remainder(a, b)) / b).apply("Round"),
    ast.Mod: lambda a, b: _remainder(a, b),
    ast.Pow: lambda a, b: a.apply("Pow", b),
    ast.USub: Tensor.__neg__,
    ast.UAdd: lambda a: a,
    ast.And: lambda a, b: unless(lacks(a, b) * _not_zero(a) * _not_zero(b), _both(a, b)),
    ast.Or: lambda a, b: (is_true(a) + is_true(b)).where(1, unless(lacks(a, b), 0)),
    ast.Not: lambda a: unless(a.is_nan(), a.where(0, 1)),
}
COMPARISONS = {
    ast.Eq: "Equal",
    ast.Lt: "Less",
    ast.LtE: "LessOrEqual",
    ast.Gt: "Greater",
    ast.GtE: "GreaterOrEqual",
}
OWN_OPERATORS = ("abs", "exp", "floor", "sign", "sin", "sqrt", "tanh")
FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "asinh": Tensor.asinh,
    "as.integer": lambda x: _truncated(x),
    "as.numeric": lambda x: x,
    "ceiling": lambda x: -(-x).apply("Floor"),
    "cos": Tensor.cos,
    "expm1": lambda x: _near_zero(x, x + x * x / 2, x.apply("Exp") - 1),
    "ifelse": lambda test, yes, no: unless(test.is_nan(), test.where(yes, no)),
    "log": lambda x, base=None: x.apply("Log") / (1 if base is None else base.apply("Log")),
    "log10": lambda x: _logarithm(x, 10),
    "log1p": lambda x: _near_zero(x, x - x * x / 2, (x + 1).apply("Log")),
    "log2": lambda x: _logarithm(x, 2),
    "pmax": lambda x, y, na_rm=None: _extreme("Max", x, y, na_rm),
    "pmin": lambda x, y, na_rm=None: _extreme("Min", x, y, na_rm),
    "round": lambda x, digits=0: _rounded(
        x, x.graph("Pow", 10, x.graph("Floor", digits + 0.5))
    ),
    "tan": lambda x: x.apply("Sin") / x.cos(),
    "trunc": lambda x: _truncated(x),
}


def lacks(a: Tensor, b: Tensor) -> Tensor:
    return a.is_nan() + b.is_nan()


def unless(is_missing: Tensor, value: Any) -> Tensor:
    return is_missing.where(np.nan, value)


def _not_zero(a: Tensor) -> Tensor:
    return a.where(1, 0)


def _both(a: Tensor, b: Tensor) -> Tensor:
    return _not_zero(a) * _not_zero(b)


def is_true(a: Tensor) -> Tensor:
    return a.graph.truth("Greater", a.apply("Abs"), 0)


def _extreme(operator: str, x: Tensor, y: Tensor, na_rm: Tensor | None) -> Tensor:
    present = x.is_nan().where(y, x)
    otherwise = np.nan if na_rm is None else na_rm.where(present, np.nan)
    return lacks(x, y).where(otherwise, x.apply(operator, y))


def _near_zero(x: Tensor, series: Tensor, plain: Tensor) -> Tensor:
    """Below 1e-5, two terms of a series lose fewer digits than adding 1 does."""
    return x.graph.truth("Less", x.apply("Abs"), 1e-5).where(series, plain)


def _logarithm(x: Tensor, base: int) -> Tensor:
    """Exact at the base's powers, where a quotient of logs may fall just short."""
    near = x.apply("Log") / np.log(base)
    whole = near.apply("Round")
    return x.graph.truth("Equal", x.graph("Pow", base, whole), x).where(whole, near)


def _truncated(x: Tensor) -> Tensor:
    return x.apply("Sign") * x.apply("Abs").apply("Floor")


def _rounded(x: Tensor, unit: Tensor) -> Tensor:
    """Round as R does."""
    size, truth = x.apply("Abs"), x.graph.truth
    whole = (size * unit).apply("Floor")
    below, above = whole / unit, -(-size * unit).apply("Floor") / unit
    sides = size - below, above - size
    goes_up = truth("Equal", *sides).where(
        whole.apply("Mod", 2, fmod=1), truth("Greater", *sides)
    )
    return x.apply("Sign") * goes_up.where(above, below)


def _remainder(a: Tensor, b: Tensor) -> Tensor:
    """The remainder of a division, with the divisor's sign."""
    remainder = a.apply("Mod", b, fmod=1)
    return remainder + b * a.graph.truth("Less", remainder * b, 0)
